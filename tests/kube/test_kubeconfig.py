import pytest
import yaml

from operator_app.core.errors import ConfigurationError
from operator_app.kube.client import Client
from operator_app.kube.kubeconfig import locate, select
from tests.kube.helpers import kubeconfig

SERVER = "https://127.0.0.1:6443"
TEXT = yaml.safe_dump(kubeconfig({"server": SERVER}, {"token": "s3cret"}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_kubeconfig_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "config").write_text(f"---\n{TEXT}---\n", encoding=encoding, newline="\r\n")
    selection = select([tmp_path / "config"])
    assert (selection.cluster, selection.user) == ({"server": SERVER}, {"token": "s3cret"})


def test_in_several_files_the_first_to_say_a_thing_wins(tmp_path, monkeypatch):
    first, second = kubeconfig({"server": SERVER}, {}), kubeconfig({}, {"tokenFile": "token"})
    del first["users"]
    second["current-context"] = "other"
    (tmp_path / "b c").mkdir()
    files = {"empty": "", "a": yaml.safe_dump(first), "b c/config": yaml.safe_dump(second), "b c/token": "t"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", ":~/missing:~/empty: ~/a ::~/b c/config:")
    selection = select(locate(None))
    assert (selection.cluster["server"], selection.token_file) == (SERVER, tmp_path / "b c/token")


def test_the_setting_comes_first_then_the_pod_then_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBECONFIG", "~/set")
    assert (locate("~/given"), locate(None)) == ([tmp_path / "given"], [tmp_path / "set"])
    monkeypatch.setenv("KUBECONFIG", " ")
    assert locate(None) == []
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST")
    assert locate(None) == [tmp_path / ".kube/config"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "There is no kubeconfig at"),
        ("", "There is no context"),
        ("czNjcmV0", "base64"),
        ("users: s3cret", "must be a list"),
        (TEXT.replace("s3cret", '"s3cret'), r"line \d+: this is not valid YAML"),
        (TEXT.replace("s3cret", "!s3cret x"), r"line \d+: this is not valid YAML"),
        (TEXT + TEXT, "is repeated"),
        (TEXT.replace("current-context: it", ""), "use-context` with one of: it"),
        (TEXT.replace("user: it", "user: gone"), "the user 'gone'"),
        (TEXT.replace("server:", "sever:"), "has no server"),
        (TEXT.replace("token: s3cret", "client-key: gone.pem"), "gone.pem, which is not a file"),
    ],
)
def test_a_bad_kubeconfig_gets_one_sentence(tmp_path, text, message):
    client = Client(str(tmp_path / "config"))
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(ConfigurationError, match=message) as error:
        _ = client.server
    assert str(tmp_path) in str(error.value)
    assert "s3cret" not in str(error.value)
    assert "\n" not in str(error.value)
