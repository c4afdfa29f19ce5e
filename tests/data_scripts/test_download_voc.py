import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from data_scripts import download_voc as script
from esvm_core.errors import InputError


def archive(member):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        tar.addfile(tarfile.TarInfo(f"VOCdevkit/VOC2007/{member}"))
    return data.getvalue()


FILES = {"trainval.tar": archive("one.xml"), "test.tar": archive("two.xml")}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Serve two small archives on loopback, and make that the script's only address."""
    state = SimpleNamespace(requests=[], files=dict(FILES))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if (name := self.path.rpartition("/")[2]) not in state.files:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(FILES[name])))
            self.end_headers()
            self.wfile.write(state.files[name])

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}"
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()}
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(script, "OFFICIAL", state.url)
        monkeypatch.setattr(script, "ARCHIVES", hashes)
        yield state
        http.shutdown()


def contents(folder):
    return sorted(path.name for path in folder.rglob("*.xml"))


def test_a_mirror_is_asked_once(tmp_path, server, capsys):
    for _ in range(2):
        script.main([str(tmp_path), "--mirror", f"{server.url}/mirror/"])
    assert server.requests == ["/mirror/trainval.tar", "/mirror/test.tar"]
    assert capsys.readouterr().out.splitlines() == [str(tmp_path / "VOCdevkit" / "VOC2007")] * 2
    assert contents(tmp_path) == ["one.xml", "two.xml"]


@pytest.mark.parametrize(
    "served", [FILES["test.tar"][:600], archive("other.xml"), None], ids=["cut", "wrong", "absent"]
)
def test_a_failed_download_is_reported_and_only_it_is_repeated(tmp_path, server, served):
    server.files = {"trainval.tar": FILES["trainval.tar"]} | (
        {"test.tar": served} if served else {}
    )
    with pytest.raises(SystemExit, match="cannot download .*test.tar"):
        script.main([str(tmp_path)])
    assert contents(tmp_path) == [] and not (tmp_path / "test.tar").exists()
    server.files = FILES
    assert contents(script.download_voc(tmp_path)) == ["one.xml", "two.xml"]
    assert server.requests == ["/trainval.tar", "/test.tar", "/test.tar"]


def test_an_interrupted_extraction_leaves_no_data_set(tmp_path, monkeypatch):
    def interrupt(members, name):
        if name == "test.tar":
            raise KeyboardInterrupt
        return members

    monkeypatch.setattr(script, "tqdm", interrupt)
    with pytest.raises(SystemExit, match="interrupted"):
        script.main([str(tmp_path)])
    assert contents(tmp_path) == [] and not (tmp_path / "VOCdevkit" / "VOC2007").exists()


def test_archives_at_hand_are_checked_and_kept(tmp_path, server):
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
    assert len(contents(script.download_voc(tmp_path / "good", archives=tmp_path))) == 2
    (tmp_path / "test.tar").write_bytes(b"cut")
    with pytest.raises(InputError, match="test.tar: wrong SHA-256"):
        script.download_voc(tmp_path / "bad", archives=tmp_path)
    assert (tmp_path / "test.tar").read_bytes() == b"cut" and server.requests == []


def test_somebody_elses_folder_is_neither_trusted_nor_touched(tmp_path):
    (tmp_path / "VOCdevkit" / "VOC2007").mkdir(parents=True)
    with pytest.raises(InputError, match="exists but was not made here"):
        script.download_voc(tmp_path)
