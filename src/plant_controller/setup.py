from setuptools import find_packages, setup

NAME = "plant_controller"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={NAME: ["py.typed", "controllers/*.json"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["controller = plant_controller.node:main"]},
    options={
        "install": {"install_scripts": f"$base/lib/{NAME}"},
        "develop": {"script_dir": f"$base/lib/{NAME}"},
    },
)
