"""What ``listen`` prints: a line for each event, and a status line on a terminal."""

import shutil
import sys
import time
from collections import Counter
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from hushwave.cli.output import as_json, note
from hushwave.cli.radio._streams import say
from hushwave.cli.radio._tuned_input import TunedInput

if TYPE_CHECKING:
    from hushwave.link.hearing import Hearing
    from hushwave.link.listening import Arrival
    from hushwave.link.live.events import LiveEvent

_SECONDS_BETWEEN_DRAWS = 0.25
_NOUNS = ("repeat", "live stream")
_STREAM_WORDS = {
    "began": "a live stream, sent {}",
    "ended": "ended",
    "stopped": "stopped by the sender, before its input ended",
    "resumed": "resumed",
    "broke off": "broke off with no end, so more may be lost",
    "too old": "refused as too old: sent {}",
    "clock behind": (
        "skipped: sent {}, which is before the last frame of the current stream; "
        "the sender's clock has stepped back, or this is a replay"
    ),
    "repeat": "skipped as a repeat: sent {}",
}
_LOSS_EVENTS = ("incomplete", "too old", "clock behind", "gap", "broke off", "stopped")


class ListenLog:
    """``counts`` holds the events so far. With ``error_stream``, standard output is left to the data.

    ``losses`` maps each transfer or stream that has not been delivered in full to the event that says why.
    """

    def __init__(self, source: TunedInput, is_json: bool, error_stream: bool) -> None:
        self.counts: Counter[str] = Counter()
        self.losses: dict[str, str] = {}
        self._source = source
        self._is_json = is_json
        self._error_stream = error_stream
        self._has_status = sys.stderr.isatty() and not (error_stream and sys.stdout.isatty())
        self._drawn = ""
        self._next_draw = 0.0

    def arrival(self, arrival: Arrival) -> None:
        self.counts[arrival.outcome] += 1
        self._update_losses(f"transfer {arrival.transfer}", arrival.outcome)
        fields = {"transfer": arrival.transfer, "path": arrival.path, "obstacle": arrival.obstacle}
        figures = asdict(arrival.report) if arrival.report else {}
        figures.pop("name", None)
        self._line(arrival.outcome, fields | figures, _arrival_words(arrival))

    def live_event(self, event: LiveEvent) -> None:
        from hushwave.link.live import Gap, Message
        from hushwave.link.transfer.freshness import describe_time
        from hushwave.units import counted

        if isinstance(event, Message):
            self.counts["bytes given"] += len(event.data)
        elif isinstance(event, Gap):
            self.counts["bytes lost"] += event.length
            self._update_losses(f"stream {event.stream}", "gap")
            how = "lost" if event.offset else "joined midway, and missed"
            words = f"gap at byte {event.offset:,}: {how} {counted(event.length, 'byte')}"
            self._line("gap", asdict(event), f"stream {event.stream}: {words}")
        else:
            self.counts[{"began": "heard"}.get(event.change, event.change)] += 1
            self._update_losses(f"stream {event.stream}", event.change)
            words = _STREAM_WORDS[event.change].format(describe_time(event.sent_at))
            fields = {"stream": event.stream, "sent_at": event.sent_at}
            self._line(event.change, fields, f"stream {event.stream}: {words}")

    def status(self, hearing: Hearing) -> None:
        if self._has_status and time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _SECONDS_BETWEEN_DRAWS
            samples, sample_rate = hearing.samples, self._source.bandwidth
            span = timedelta(seconds=round(samples / sample_rate)) if sample_rate else f"{samples:,} samples"
            level = "" if hearing.snr_db is None else f", SNR {hearing.snr_db:.1f} dB"
            self._draw(f"listening, {span}{level}; {self._tally(hearing)}")

    def summary(self, hearing: Hearing) -> None:
        self._draw("")
        for remark in hearing.interference.remarks(self._source.bandwidth):
            self._line("note", {"text": remark}, f"note: {remark}")
        if not self._is_json:
            note(self._tally(hearing))

    def close(self) -> None:
        self._draw("")

    def _update_losses(self, name: str, event: str) -> None:
        if self.losses.get(name) == "gap":  # No later frame fills a gap.
            return
        if event in _LOSS_EVENTS:
            self.losses[name] = event
        elif event in ("written", "ended", "live stream"):
            self.losses.pop(name, None)

    def _tally(self, hearing: Hearing) -> str:
        from hushwave.units import counted

        events = ", ".join(
            counted(count, event) if event in _NOUNS else f"{count:,} {event}"
            for event, count in self.counts.items()
        )
        frames = ", ".join(f"{count:,} {status}" for status, count in hearing.statuses.items() if count)
        return "; ".join(filter(None, [events, f"frames: {frames or 'none'}"]))

    def _line(self, event: str, fields: dict[str, Any], words: str) -> None:
        self._draw("")
        line = as_json({"event": event} | fields) if self._is_json else words
        say(line, self._error_stream)

    def _draw(self, text: str) -> None:
        text = text[: shutil.get_terminal_size().columns - 1]
        if text or self._drawn:
            sys.stderr.write(f"\r{text.ljust(len(self._drawn))}\r")
            sys.stderr.flush()
        self._drawn = text


def _arrival_words(arrival: Arrival) -> str:
    from hushwave.link.diagnosis import describe
    from hushwave.link.transfer.freshness import describe_time
    from hushwave.units import counted

    name, report = f"transfer {arrival.transfer}", arrival.report
    if report is None and arrival.path:
        return f"{name}: wrote {arrival.path}, which an earlier run had received"
    if report is None:
        is_repeat = arrival.outcome == "repeat"
        return f"{name}: skipped as a repeat" if is_repeat else f"{name}: a live stream, for listen -o -"
    if arrival.outcome == "incomplete":
        return f"gave up: {arrival.obstacle or describe(report)}"
    sent = f"sent {describe_time(report.sent_at)}"
    if arrival.outcome == "too old":
        return f"{name}: refused as too old: {sent}"
    size = counted(report.length or 0, "byte")
    return f"{name}: wrote {arrival.path}, {size}, {sent}, SNR {report.snr_db:.1f} dB"
