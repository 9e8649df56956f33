from setuptools import find_packages, setup

NAME = "plant_bringup"
LAUNCH_FILES = [f"launch/{mode}.launch.py" for mode in ("real", "replay", "sim")]

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={NAME: ["py.typed", "*.yaml", "*.service", "config/*"], "growbox": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", LAUNCH_FILES),
        (
            f"share/{NAME}/config",
            [f"{NAME}/config/growbox.{end}" for end in ("rviz", "perspective")],
        ),
    ],
    entry_points={
        "console_scripts": [
            "recorder = plant_bringup.recorder:main",
            "player = plant_bringup.player:main",
            "growbox = plant_bringup.cli:main",
        ]
    },
    options={
        "install": {"install_scripts": f"$base/lib/{NAME}"},
        "develop": {"script_dir": f"$base/lib/{NAME}"},
    },
)
