"""The demo: one pass through the whole toolkit, ending in a report."""

from dataclasses import replace
from pathlib import Path

from hushwave.attacks.audit import audit
from hushwave.attacks.eve import train_eve
from hushwave.files import PathLike, check_all_writable, check_writable_folder, write_bytes
from hushwave.measure.defaults import EVE_TRAINING_SNR_DB
from hushwave.modem import Modem
from hushwave.progress import Progress, each, share
from hushwave.report.audit import audit_section
from hushwave.report.demo import curves_section, overview, summary_section, symbols_section, training_section
from hushwave.report.hardware import amplifier_section
from hushwave.report.link import link_section
from hushwave.report.modems import mist_section, veil_section
from hushwave.report.page import Table, render_report
from hushwave.schemes.catalogue import load, shipped_file
from hushwave.studies.hardware.contests import shipped_contest
from hushwave.studies.outputs import REPORT_FILE
from hushwave.tools.ber import ber
from hushwave.training.history import History
from hushwave.training.train import train

MODEL_FILE = "paper-tuned.safetensors"

_CODED = [f"{scheme}-{bits}" for bits in (2, 4, 6, 8) for scheme in ("veil", "qam")]
_MOST_BITS = 3e6


def run_demo(folder: PathLike, seed: int, force: bool, progress: Progress) -> Table:
    """Write `REPORT_FILE` and the newly trained `MODEL_FILE` in ``folder``, and return the first table."""
    folder = Path(folder)
    check_writable_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    check_all_writable([folder / REPORT_FILE, folder / MODEL_FILE], force)

    trained = train("paper-tuned", seed=seed, progress=share(progress, 0, 0.15, "training"))
    learned: dict[str, Modem] = {"paper": load("paper"), "paper-tuned": trained.modem}
    modems = learned | {name: load(name) for name in ("qam-2", "veil-2")}

    curves = [
        replace(ber(modem, seed=seed, max_bits=_MOST_BITS, progress=told), model=name)
        for (name, modem), told in each(modems.items(), share(progress, 0.15, 0.5, "sweeping"))
    ]
    progress(0.5, "listening as Eve")
    eves = {
        name: train_eve(modem, channel="awgn", snr_db=EVE_TRAINING_SNR_DB, seed=seed)
        for name, modem in learned.items()
    }
    audits = {
        name: audit(modem, seed=seed, effort="low", progress=told)
        for (name, modem), told in each(modems.items(), share(progress, 0.55, 0.7, "attacking"))
    }
    coded = [
        ber(name, coded=True, seed=seed, max_bits=_MOST_BITS, progress=told)
        for name, told in each(_CODED, share(progress, 0.7, 0.8, "with LDPC"))
    ]
    veil = veil_section(coded, seed)
    progress(0.85, "sending a picture")
    link = link_section(seed=seed)

    progress(0.95, "drawing the report")
    table = overview(curves, audits)
    sections = [
        summary_section(table, curves, audits),
        training_section(History(**shipped_file("paper").provenance["history"]), trained),
        curves_section(curves),
        symbols_section(learned, eves, EVE_TRAINING_SNR_DB),
        audit_section(audits, details=False),
        veil,
        mist_section(),
        amplifier_section(shipped_contest()),
        link,
    ]
    page = render_report("Hushwave: learned, keyed radio modulation", sections)
    # Last, so that an interrupted demo leaves no new model beside an old report.
    trained.save(folder / MODEL_FILE, force)
    write_bytes(folder / REPORT_FILE, page, force)
    return table
