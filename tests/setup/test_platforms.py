"""The platforms that `make` accepts, and what the locks give them."""

import runpy
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.support import ROOT

CHECK = runpy.run_path(str(ROOT / "deploy/check_platform.py"))


def test_make_and_the_package_have_the_same_bounds():
    bounds = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert bounds == f">=3.{CHECK['OLDEST_PYTHON']},<3.{CHECK['NEWEST_PYTHON'] + 1}"


@pytest.mark.parametrize(
    ("platform", "reason"),
    [
        (("Linux", "x86_64", (2, 36), 15), "Python 3.11 to 3.14"),
        (("Linux", "aarch64", (2, 36), 10), "Python 3.11 to 3.14"),
        (("Linux", "x86_64", (1, 2, 5), 12), "glibc 2.28"),
        (("Darwin", "x86_64", (15, 1), 14), "Python 3.11 to 3.13"),
        (("Darwin", "arm64", (12, 7), 13), "Python 3.11 to 3.12"),
        (("Darwin", "x86_64", (10, 15), 11), "macOS 11"),
        (("Windows", "ARM64", (0,), 12), "no wheels for Windows on ARM64"),
    ],
)
def test_a_platform_without_wheels_is_told_why(platform, reason):
    assert reason in CHECK["obstacle"](*platform)


@pytest.mark.parametrize("lock", ["requirements.lock", "requirements-dev.lock"])
@pytest.mark.parametrize(
    ("system", "machine", "kernel", "onnxruntime", "cryptography"),
    [
        ("darwin", "arm64", "21.6.0", "<1.20", ">=49"),
        ("darwin", "arm64", "22.6.0", "==1.23.*", ">=49"),
        ("darwin", "x86_64", "24.6.0", "==1.23.*", "<49"),
        ("darwin", "arm64", "24.6.0", ">=1.24", ">=49"),
        ("linux", "x86_64", "5.22.0-generic", ">=1.24", ">=49"),
    ],
)
def test_only_old_macs_are_held_back(lock, system, machine, kernel, onnxruntime, cryptography):
    here = {
        "sys_platform": system,
        "platform_machine": machine,
        "platform_release": kernel,
        "python_full_version": "3.12.0",
    }
    locked = [Requirement(line) for line in (ROOT / lock).read_text().splitlines()]
    assert [each for each in locked if each.url] == []
    pins = [each for each in locked if not each.marker or each.marker.evaluate(here)]
    versions = {each.name: next(iter(each.specifier)).version for each in pins}
    assert len(versions) == len(pins)
    assert versions["onnxruntime"] in SpecifierSet(onnxruntime)
    assert versions["cryptography"] in SpecifierSet(cryptography)


def test_no_service_is_left_with_dockers_own_limit_of_open_files():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert min(service["ulimits"]["nofile"]["soft"] for service in services.values()) >= 10_000
