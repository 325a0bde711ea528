"""The pip install: libraries and `sonar-auv`, without ROS. colcon uses CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
MANIFEST = ElementTree.parse(ROOT / "package.xml")

setup(
    name="sonar_auv",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.11",
    packages=find_packages(include=["sonar_*"]),
    package_data={"": ["*.html", "static/*", "*.onnx", "definitions/*/*.msg"]},
    install_requires=(ROOT / "requirements/run.in").read_text().split(),
    extras_require={
        "dask": ["dask", "distributed"],
        "train": ["huggingface-hub", "onnx", "safetensors", "scikit-image", "torch"],
    },
    entry_points={"console_scripts": ["sonar-auv = sonar_cli.main:main"]},
)
