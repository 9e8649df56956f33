"""Telling the user's webhook, without ever holding up the run or showing its URL."""

import http.client
import json
import threading
import urllib.error
import urllib.request
from collections import deque
from pathlib import Path

from plant_core.errors import GrowboxError
from plant_core.io.files import read_limited
from plant_core.io.tables import decode

TIMEOUT_S = 10.0
RETRY_S = (1.0, 300.0)
MOST_WAITING = 50
WORTH_RETRYING = (408, 429)


def read_url(path: Path) -> str:
    url = decode(read_limited(path, 1)).strip()
    if not url.startswith(("https://", "http://")) or len(url.split()) > 1:
        raise GrowboxError(f"{path} must hold only the webhook's URL, starting with https://")
    return url


def post(url: str, news: dict[str, str]) -> None:
    """Slack, Mattermost and Teams show `text`, and Discord `content`."""
    text = "growbox {run}: {node}: {message}".format_map(news)
    body = json.dumps({**news, "text": text, "content": text}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "growbox"}
    # The libraries' own messages can quote the URL, so none is passed on.
    try:
        urllib.request.urlopen(
            urllib.request.Request(url, body, headers), timeout=TIMEOUT_S
        ).close()
    except urllib.error.HTTPError as error:
        may_pass = error.code >= 500 or error.code in WORTH_RETRYING
        kind = ConnectionError if may_pass else GrowboxError
        raise kind(f"the webhook answered {error.code}; check its URL") from None
    except (OSError, ValueError, http.client.HTTPException):
        raise ConnectionError("the webhook cannot be reached; check the network") from None


class Webhook:
    """News waits, in order, while the network is down."""

    def __init__(self, url: str) -> None:
        self.problem = ""
        self._url = url
        self._waiting: deque[dict[str, str]] = deque(maxlen=MOST_WAITING)
        self._changed = threading.Condition()
        threading.Thread(target=self._deliver, daemon=True).start()

    def send(self, news: dict[str, str]) -> None:
        with self._changed:
            self._waiting.append(news)
            self._changed.notify_all()

    def flush(self, timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting, timeout_s)

    def _deliver(self) -> None:
        pause_s = RETRY_S[0]
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                news = self._waiting[0]
            try:
                post(self._url, news)
                self.problem, pause_s = "", RETRY_S[0]
            except GrowboxError as error:
                self.problem = str(error)
            except ConnectionError as error:
                self.problem = str(error)
                with self._changed:
                    self._changed.wait(pause_s)
                pause_s = min(2 * pause_s, RETRY_S[1])
                continue
            with self._changed:
                if self._waiting[0] is news:
                    self._waiting.popleft()
                self._changed.notify_all()
