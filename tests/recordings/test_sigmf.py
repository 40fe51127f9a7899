import gzip
import hashlib
import json
import lzma
import tarfile
import zipfile

import numpy as np
import pytest
import sigmf
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from sigmf.convert.wav import wav_to_sigmf

from hushwave.errors import HushwaveError, HushwaveWarning, UsageError
from hushwave.files import guarding
from hushwave.recordings import destination_like, open_recording, write_recording

DATA = np.arange(-20, 20, dtype="<i2").tobytes()
SAMPLES = np.arange(-20, 20).reshape(-1, 2) @ [1, 1j] / 32768
WIDE_TYPES = [
    f"c{kind}_{order}" for kind in ("f64", "f32", "i32", "i16", "u32", "u16") for order in ("le", "be")
]
ARCHIVES = {".sigmf": "w", ".sigmf.gz": "w:gz", ".sigmf.xz": "w:xz", ".sigmf.zip": None}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sigmf")


def pair(folder, stem="a", data=DATA, captures=({"core:sample_start": 0},), **fields):
    whole = {
        f"core:{key}": value for key, value in ({"datatype": "ci16_le", "version": "1.2.0"} | fields).items()
    }
    meta = {"global": whole, "captures": captures, "annotations": []}
    (folder / f"{stem}.sigmf-meta").write_text(json.dumps(meta))
    (folder / f"{stem}.sigmf-data").write_bytes(data)
    return folder / f"{stem}.sigmf-meta"


def archive(path, *metas):
    files = [file for meta in metas for file in (meta.with_suffix(".sigmf-data"), meta)]
    mode = ARCHIVES[path.name[path.name.index(".sigmf") :]]
    with tarfile.open(path, mode) if mode else zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for file in files:
            (packed.add if mode else packed.write)(file, f"{file.stem}/{file.name}")
    return path


@pytest.mark.parametrize("datatype", [*WIDE_TYPES, "ci8", "cu8"])
def test_every_complex_datatype_reads_as_the_reference_library_reads_it(tmp_path, rng, datatype):
    values = rng.uniform(-1, 1, (50, 2)) @ [1, 1j]
    write_recording(tmp_path / "a.sigmf-meta", values, datatype)
    ours = open_recording(tmp_path / "a").read()[:50]
    assert np.allclose(ours, sigmf.fromfile(tmp_path / "a").read_samples(0, 50), atol=1e-6)
    assert np.allclose(ours, values / 4, atol=0.006)


@pytest.mark.parametrize("name", ["x.y.sigmf", "x.y.sigmf-data", "x.y.sigmf-meta", "x"])
@pytest.mark.parametrize("sample_rate", [None, 2.4e6])
def test_the_validator_accepts_what_we_write_and_it_says_nothing_private(tmp_path, name, sample_rate):
    written = write_recording(tmp_path / name, 4 * SAMPLES, sample_rate=sample_rate)
    sigmf.validate.main((str(written.paths[0]),))
    theirs = sigmf.fromfile(written.paths[0])
    assert np.array_equal(theirs.read_samples(), SAMPLES)
    assert (
        theirs.get_global_field("core:sample_rate")
        == open_recording(tmp_path / name).sample_rate
        == sample_rate
    )
    harmless = {"datatype", "version", "recorder", "sample_rate", "num_channels", "offset", "sha512"}
    assert {key.removeprefix("core:") for key in theirs.get_global_info()} <= harmless


@pytest.mark.parametrize("ending", ["", ".sigmf-meta", ".sigmf-data", *ARCHIVES])
@pytest.mark.parametrize("stem", ["ism.433.92", "a.cu8"])
def test_every_way_to_name_a_recording_gives_the_same_samples(tmp_path, stem, ending):
    checksum = hashlib.sha512(DATA).hexdigest().upper()
    meta = pair(tmp_path, stem, sample_rate=2e6, sha512=checksum, not_yet_invented=[1])
    if ending in ARCHIVES:
        archive(tmp_path / f"{stem}{ending}", meta)
    recording = open_recording(tmp_path / f"{stem}{ending}")
    assert recording.sample_rate == 2e6
    assert np.array_equal(recording.read(), SAMPLES)


def test_an_archive_from_the_reference_library_is_read(tmp_path):
    sigmf.fromfile(pair(tmp_path)).archive(str(tmp_path / "b.sigmf"))
    assert np.array_equal(open_recording(tmp_path / "b").read(), SAMPLES)


def test_headers_and_trailers_are_never_samples_and_no_sample_is_lost(tmp_path):
    (tmp_path / "raw.dat").write_bytes(b"HEAD!" + DATA[:28] + b"hdr" + DATA[28:] + b"the end")
    starts_and_headers = [(0, 5), (3, 0), (7, 3), (19, 0)]
    captures = [{"core:sample_start": start, "core:header_bytes": size} for start, size in starts_and_headers]
    meta = pair(tmp_path, data=b"", captures=captures, dataset="raw.dat", trailing_bytes=7)
    assert np.array_equal(open_recording(meta).read(), SAMPLES)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"datatype": "rf32_le"}, "real-valued"),
        ({"datatype": "cf16_le"}, "unknown datatype"),
        ({"num_channels": 2}, "2 channels"),
        ({"metadata_only": True}, "no data"),
        ({"dataset": "gone.bin"}, "no data"),
        ({"dataset": "../elsewhere"}, "plain file name"),
        ({"sample_rate": -1}, "core:sample_rate"),
        ({"data": b""}, "empty"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, fields, message):
    with pytest.raises(HushwaveError, match=message):
        open_recording(pair(tmp_path, **fields)).read()


def test_an_archive_of_two_is_refused_rather_than_halved(tmp_path):
    with pytest.raises(HushwaveError, match="holds 2 SigMF recordings"):
        open_recording(archive(tmp_path / "two.sigmf", pair(tmp_path, "a"), pair(tmp_path, "b")))


def test_the_format_option_must_agree_with_metadata_but_stands_in_for_it(tmp_path):
    meta = pair(tmp_path)
    with pytest.raises(HushwaveError, match="says ci16"):
        open_recording(meta, "cu8")
    meta.unlink()
    with pytest.raises(HushwaveError, match="no SigMF metadata"):
        open_recording(tmp_path / "a.sigmf-data")
    assert np.array_equal(open_recording(tmp_path / "a.sigmf-data", "ci16").read(), SAMPLES)


ANY_VALUE = st.one_of(
    st.integers(-1, 90), st.integers(), st.floats(), st.text(), st.none(), st.lists(st.none())
)
GLOBAL_KEYS = st.sampled_from(
    ["sample_rate", "num_channels", "dataset", "offset", "trailing_bytes", "datatype"]
)
CAPTURE = st.dictionaries(
    st.sampled_from(["core:sample_start", "core:header_bytes"]), st.integers(0, 30) | ANY_VALUE
)


@pytest.mark.filterwarnings("ignore::hushwave.errors.HushwaveWarning")
@given(st.dictionaries(GLOBAL_KEYS, ANY_VALUE, max_size=2), st.lists(CAPTURE, max_size=3))
def test_any_metadata_gives_samples_or_a_clear_error(folder, fields, captures):
    try:
        samples = open_recording(pair(folder, captures=captures, **fields)).read()
    except HushwaveError:
        return
    assert 0 < len(samples) <= len(SAMPLES)


@pytest.mark.filterwarnings("ignore::hushwave.errors.HushwaveWarning")
@pytest.mark.parametrize("ending", ARCHIVES)
@given(place=st.floats(0, 1), damage=st.binary(min_size=1, max_size=4), cut=st.booleans())
def test_a_damaged_archive_gives_samples_or_a_clear_error(folder, ending, place, damage, cut):
    path = archive(folder / f"b{ending}", pair(folder))
    content = path.read_bytes()
    start = int(place * min(len(content), 4096))
    path.write_bytes(content[:start] + (b"" if cut else damage + content[start + len(damage) :]))
    try:
        samples = open_recording(path).read()
    except HushwaveError:
        return
    assert len(samples) <= len(SAMPLES)


def test_an_archive_does_not_hold_its_own_name(tmp_path):
    write_recording(tmp_path / "merger.sigmf", SAMPLES)
    assert b"merger" not in (tmp_path / "merger.sigmf").read_bytes()


@pytest.mark.parametrize("name", ["a.sigmf", "cap.915.0MHz"])
def test_the_bandwidth_and_offset_are_stored_and_survive_a_copy(tmp_path, name):
    written = write_recording(tmp_path / name, SAMPLES, sample_rate=8e6, bandwidth=2e6, offset=-1e6)
    sigmf.validate.main((str(written.paths[0]),))
    source = open_recording(tmp_path / name)
    destination_like(source, tmp_path / "copy.433.92").write(source.chunks(), for_radio=False)
    copy = open_recording(tmp_path / "copy.433.92.sigmf-meta")
    assert (copy.sample_rate, copy.bandwidth, copy.offset) == (8e6, 2e6, -1e6)
    assert np.array_equal(copy.read(), source.read())
    assert open_recording(tmp_path / name, sample_rate=4e6).tuning == source.tuning


@pytest.mark.parametrize("output", ["a", "a.sigmf-meta", "a.sigmf-data"])
def test_a_pair_is_never_its_own_output(tmp_path, output):
    pair(tmp_path)
    with guarding():
        source = open_recording(tmp_path / "a")
        with pytest.raises(UsageError, match="is an input"):
            destination_like(source, tmp_path / output, force=True)


def test_a_million_captures_are_refused_before_they_are_parsed(tmp_path):
    with pytest.raises(HushwaveError, match="more than 500,000 objects"):
        open_recording(pair(tmp_path, captures=[{}] * 10**6))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16"])
@pytest.mark.parametrize("in_place", [False, True])
def test_what_sigmf_convert_makes_of_an_iq_wav_is_read(tmp_path, subtype, in_place):
    pairs = np.arange(-20, 20).reshape(-1, 2) / 128
    soundfile.write(tmp_path / "iq.wav", pairs, 2_000_000, subtype)
    wav_to_sigmf(tmp_path / "iq.wav", tmp_path / "b", create_ncd=in_place)
    recording = open_recording(tmp_path / "b")
    assert recording.sample_rate == 2e6
    assert np.array_equal(recording.read(), pairs @ [1, 1j])


@pytest.mark.parametrize("fields", [{"metadata_only": True, "dataset": "a.sigmf-data"}, {"sample_rate": 0}])
def test_metadata_that_is_careless_but_clear_is_read(tmp_path, fields):
    recording = open_recording(pair(tmp_path, **fields), sample_rate=2e6)
    assert np.array_equal(recording.read(2e6), SAMPLES)


def test_a_collection_is_named_with_its_recordings(tmp_path):
    metas = [pair(tmp_path, stem).name for stem in ("north", "south")]
    sigmf.SigMFCollection(metas, base_path=tmp_path).tofile(tmp_path / "both.sigmf-collection")
    with pytest.raises(UsageError, match="is a SigMF collection") as caught:
        open_recording(tmp_path / "both.sigmf-collection")
    assert all(meta in caught.value.hint for meta in metas)


@pytest.mark.parametrize(
    ("ending", "compress"), [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress)]
)
def test_a_truncated_archive_gives_its_samples_and_counts_the_rest(tmp_path, rng, ending, compress):
    samples = rng.standard_normal(20_000, np.float32).view(np.complex64)
    write_recording(tmp_path / "a.sigmf", samples, for_radio=False)
    content = compress((tmp_path / "a.sigmf").read_bytes())
    (tmp_path / f"b.sigmf{ending}").write_bytes(content[:-8001])
    recording = open_recording(tmp_path / f"b.sigmf{ending}")
    with pytest.warns(HushwaveWarning, match="could not be read: it is truncated"):
        actual = recording.read()
    assert len(actual) > 8000
    assert np.array_equal(actual, samples[: len(samples) - recording.unread_samples])


def test_concatenated_archives_are_refused(tmp_path):
    write_recording(tmp_path / "a.sigmf", SAMPLES)
    (tmp_path / "b.sigmf").write_bytes(2 * (tmp_path / "a.sigmf").read_bytes())
    with pytest.raises(HushwaveError, match="holds 2 SigMF recordings"):
        open_recording(tmp_path / "b.sigmf")


def test_a_partial_last_sample_of_a_pair_is_reported(tmp_path):
    with pytest.warns(HushwaveWarning, match="^1 sample of"):
        assert np.array_equal(open_recording(pair(tmp_path, data=DATA[:-1])).read(), SAMPLES[:-1])
