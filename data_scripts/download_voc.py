"""Download and unpack PASCAL VOC 2007 (911 MB), checking both archives against their SHA-256."""

import argparse
import sys
import tarfile
import tempfile
from pathlib import Path

import pooch
from tqdm import tqdm

from esvm_core.errors import InputError
from esvm_core.files import blame

OFFICIAL = "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/"
ARCHIVES = {
    "VOCtrainval_06-Nov-2007.tar": (
        "7d8cd951101b0957ddfd7a530bdc8a94f06121cfc1e511bb5937e973020c7508"
    ),
    "VOCtest_06-Nov-2007.tar": "6836888e2e01dca84577a849d339fa4f73e1e4f135d312430c4856b5609b4892",
}
STAMP = ".complete"


def download_voc(folder: Path, mirror: str | None = None, archives: Path | None = None) -> Path:
    """Make ``folder``/VOCdevkit/VOC2007, which appears only when it is complete, and return it."""
    target = folder / "VOCdevkit" / "VOC2007"
    if (target / STAMP).exists():
        return target
    if target.exists():
        raise InputError(f"{target} exists but was not made here; use it as it is, or move it away")
    with blame(folder):
        target.parent.mkdir(parents=True, exist_ok=True)
    files = [
        _verify(archives / name) if archives else _fetch(name, mirror or OFFICIAL, folder)
        for name in ARCHIVES
    ]
    with (
        blame(f"cannot unpack into {folder}", tarfile.TarError),
        tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder) as draft,
    ):
        for file in files:
            with tarfile.open(file) as archive:
                archive.extractall(draft, tqdm(archive.getmembers(), file.name), filter="data")
        unpacked = Path(draft, target.relative_to(folder))
        (unpacked / STAMP).touch()
        unpacked.rename(target)
    return target


def _fetch(name: str, address: str, folder: Path) -> Path:
    url = f"{address.rstrip('/')}/{name}"
    with blame(f"cannot download {url} (try --mirror or --archives)"):
        downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=60)
        return Path(pooch.retrieve(url, ARCHIVES[name], name, folder, downloader=downloader))


def _verify(path: Path) -> Path:
    with blame(path):
        if pooch.file_hash(str(path)) != ARCHIVES[path.name]:
            raise InputError("wrong SHA-256: the archive is incomplete or not the official one")
    return path


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where VOCdevkit/VOC2007 is to go")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--mirror", metavar="URL", help=f"download from here, not {OFFICIAL}")
    source.add_argument("--archives", metavar="DIR", type=Path, help="use the two .tar files here")
    options = parser.parse_args(arguments)
    try:
        print(download_voc(options.folder, options.mirror, options.archives))
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; run it again to continue from the last complete archive")


if __name__ == "__main__":
    main()
