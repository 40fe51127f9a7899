import json
import shlex
from pathlib import Path

import hushwave
from hushwave.schemes.modelfile import ModelFile

SETTINGS = "block_bits = 8\nepochs = 5\nbatch = 16\ntrain_blocks = 200\n"


def test_the_recorded_command_makes_the_same_file(run):
    Path("tiny.toml").write_bytes(b"\xef\xbb\xbf" + SETTINGS.replace("\n", " \r\n\r\n").encode())
    done = run("train paper -o first --config tiny.toml --channel Rayleigh --seed 3 --set max_bob_ber=1")
    assert (done.status, hushwave.load(Path("first")).block_bits) == (0, 8)

    command = ModelFile.read("first").provenance["command"]
    assert run("", *shlex.split(command)[1:], "-o", "second").status == 0
    assert Path("first").read_bytes() == Path("second").read_bytes()
    assert not list(Path().glob("*.checkpoint"))


def test_a_failed_run_exits_with_1_and_can_be_continued(run):
    Path("tiny.toml").write_text(SETTINGS)
    failed = run("train paper -o model --config tiny.toml --json")
    assert (failed.status, Path("model").exists()) == (1, False)
    assert "error: training failed: Bob does not decode" in failed.err
    assert json.loads(failed.out)["bob_ber"] > 0.4

    continued = run("train paper -o model --config tiny.toml --set epochs=9 --set max_bob_ber=1")
    assert (continued.status, continued.err) == (0, "resuming from model.checkpoint\n")


def test_mistakes_get_one_line_and_status_2(run):
    Path("broken.toml").write_text("epochs = = 3")
    for line, cause in [
        ("train paper -o model --set epoch=3", "did you mean 'epochs'"),
        ("train paper -o model --set epochs", "name=value"),
        ("train paper -o model --config broken.toml", "not valid TOML"),
        ("train paper -o model --config absent.toml", "No such file"),
        ("train paper -o absent/model", "does not exist"),
    ]:
        refused = run(line)
        assert (refused.status, refused.err.count("\n")) == (2, 1)
        assert cause in refused.err


def test_a_run_with_code_of_the_user_s_resumes_only_when_told_to(run):
    Path("tiny.toml").write_text(SETTINGS)
    Path("Cable.py").write_text("from hushwave.channels.flat import Awgn\nclass Cable(Awgn): pass")
    line = "train paper -o model --config tiny.toml --channel Cable.py:Cable"
    assert "no model.checkpoint to resume from" in run(f"{line} --resume").err
    assert "more epochs with --resume to go on" in run(line).err
    assert "resuming from model.checkpoint" in run(f"{line} --resume").err
    again = run(f"{line} --set max_bob_ber=1")
    assert (again.status, "starting again" in again.err, list(Path().glob("*.checkpoint*"))) == (0, True, [])
    Path("link").symlink_to("Cable.py")
    assert "is an input of this command too" in run(line.replace("-o model", "--force -o link")).err


def test_nothing_is_overridden_or_shadowed_in_silence(run):
    Path("tiny.toml").write_text(f"{SETTINGS}max_bob_ber = 1\nchannel = 'clear'")
    line = "train paper --config tiny.toml --channel awgn"
    assert run(f"{line} -o quiet").err == ""
    twice = run(f"{line} -o twice --set channel=rayleigh --set epochs=2 --set epochs=3").err
    assert "channel is given twice" in twice
    assert "epochs is set 2 times" in twice
    assert "would be taken for the shipped model" in run(f"{line} -o qam-2").err
    Path("quiet").rename("qam-2")
    assert "for the file, write ./qam-2" in run("ber qam-2 --snr 0 --no-eve --max-bits 1000").err


def test_the_command_says_that_eve_reads_the_message(run):
    settings = "--set epochs=30 --set learning_rate=0.05 --set eve_weight=0 --set eve_snr_db=20"
    done = run(f"train wiretap -o model {settings}")
    assert (done.status, done.out.splitlines()[-1]) == (0, "this modem is not secret: Eve reads the message")


def test_a_user_file_with_the_name_of_an_earlier_checkpoint_is_kept(run):
    Path("tiny.toml").write_text(SETTINGS)
    Path("Cable.py").write_text("from hushwave.channels.flat import Awgn\nclass Cable(Awgn): pass")
    Path("model.checkpoint.earlier").write_text("mine")
    line = "train paper -o model --config tiny.toml --channel Cable.py:Cable"
    assert [run(line).status, run(line).status, run(f"{line} --resume --set max_bob_ber=1").status] == [
        1,
        2,
        0,
    ]
    assert Path("model.checkpoint.earlier").read_text() == "mine"
