# One grow box. A key that is left out takes its value from the paper's box.
# Paths start from this file's folder. Check it with: growbox doctor --rig FILE
format: 1
step_min: 5             # minutes between photos
duration_h: 72

# In the order in which the strips are chained. Places are from the stem base, as the camera
# sees them: x to the right, y up.
lamps:
  - {name: left, x_cm: -35, y_cm: 30, leds: 144}
  - {name: right, x_cm: 35, y_cm: 30, leds: 144}

strips:
  driver: ws281x        # pi5 on a Raspberry Pi 5; none if no strips are wired
  pin: 10               # BCM number. 10 is SPI and needs no root; 12, 13, 18, 19 and 21 do
  dma: 10
  colour: [255, 255, 255]   # red, green, blue
  brightness: 1.0       # at 1.0, a white strip of 144 LEDs draws about 7 A
  watchdog_steps: 3     # after this many steps without a command, the safe state begins
  safe_state: even      # even: each lamp in turn for half a step; or dark

flash:
  driver: relay         # none: photos are taken by the lamps' light
  pin: 17
  active_high: true     # false for a relay board that closes when its input is low
  settle_s: 2           # how long the bulb takes to reach full brightness
  keep_lamp: false      # true leaves the lamp on in the photo, as in the paper

# growbox calibrate adds anchor_px, px_per_cm and exposure.
camera:
  source: picamera2     # or usb, ros or footage
  device: "0"           # picamera2 and usb: the camera's number; usb: also /dev/v4l/by-id/...
  # topic: /driver/camera/image_raw/compressed   # ros: without /compressed for raw images
  # footage: timelapse.avi                       # footage: a video, or a folder of photos
  width: 2592
  height: 1944
  timeout_s: 15         # a photo that takes longer is missed, and the camera is restarted

detector:
  method: apex          # or paper, which needs growbox calibrate --backgrounds

storage:
  # nas: /mnt/nas/growbox   # a folder inside the share, not the mount point itself
  reserve_mb: 200       # photos leave this much of the disk free

# alerts:
#   webhook_file: ~/.config/growbox/webhook   # holds the URL, which is a secret
