"""From attacks and controls to one verdict."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from hushwave.attacks import reasons
from hushwave.attacks.controls import Gaussian, OneTimePad, Unkeyed, WithNonce
from hushwave.attacks.effort import Effort
from hushwave.attacks.external import CheckedAttacker
from hushwave.attacks.keys.survey import FEW_KEYS, KeyLength, KeySurvey
from hushwave.attacks.questions.fresh_key import fresh_key_attacks
from hushwave.attacks.questions.key_attacks import read_the_key, search_a_reused_key, search_fresh_keys
from hushwave.attacks.questions.own import own_attacks
from hushwave.attacks.questions.reused_key import FLIPPED_KEY_BIT, reused_key_attacks
from hushwave.attacks.questions.waveform import waveform_attacks
from hushwave.attacks.results import Control, Judgement, Verdict
from hushwave.attacks.scoring import FALSE_ALARM_RATE, AttackResult, deviations_for
from hushwave.attacks.tap import Tap
from hushwave.progress import Progress
from hushwave.schemes.proof import Proof

_CONTROL_EFFORT = Effort(blocks=256, steps=12, hidden=24, search=5e5, known_blocks=300)
# More than the tests of any verdict, counting every try of every attack.
_TRIES = 2000
_NINE_IN_TEN = 1.282
_MIN_NOTED_DISTANCE = 0.02


@dataclass(frozen=True)
class Question:
    """``key_searches`` is None for a question that is not about the message."""

    words: str
    attacks: Callable[[Tap, Effort], Iterator[AttackResult]]
    most_attacks: int
    sound_control: type[Unkeyed]
    key_searches: Callable[[KeySurvey, int], Iterator[AttackResult]] | None = None
    reuses_key: bool = False


QUESTIONS = {
    "fresh_key": Question(
        "Is the message secret with a new key for every block?",
        fresh_key_attacks,
        22,
        OneTimePad,
        search_fresh_keys,
    ),
    "reused_key": Question(
        "Is it secret when one key serves many blocks?",
        reused_key_attacks,
        9,
        WithNonce,
        search_a_reused_key,
        reuses_key=True,
    ),
    "waveform": Question("Do the symbols look like Gaussian noise?", waveform_attacks, 6, Gaussian),
}


@dataclass(frozen=True)
class Case:
    """What the verdicts of one audit share. ``bob_fault`` says why Bob cannot decode, if he cannot."""

    effort: Effort
    survey: KeySurvey
    attackers: Sequence[CheckedAttacker]
    bob_fault: str | None


def judge(question: Question, tap: Tap, case: Case, proof: Proof | None, progress: Progress) -> Judgement:
    """The attacks run even if there is a ``proof``, and a leak overrules it."""
    finished = count(1)

    def run(attacks: Iterator[AttackResult]) -> list[AttackResult]:
        results = []
        for result in attacks:
            results.append(result)
            progress(next(finished) / (question.most_attacks + len(case.attackers)), result.name)
        return results

    progress(0, "starting")
    # Users' attackers go first, so that a fault in their code shows at once.
    attackers = case.attackers if question.key_searches else ()
    own = run(own_attacks(attackers, case.survey.tap(question.words), case.effort, question.reuses_key))
    results = run(question.attacks(tap, case.effort))
    notes = [reasons.on_one_wrong_key_bit(r) for r in results if r.name == FLIPPED_KEY_BIT and _needs_note(r)]
    results = [result for result in results if result.name != FLIPPED_KEY_BIT]
    controls = tuple(_control(question, tap, case.effort, kind) for kind in (Unkeyed, question.sound_control))
    doubt = case.bob_fault or _control_fault(controls, tap.snr_db)
    if question.key_searches:
        results += run(read_the_key(case.survey, question.reuses_key))
    # Trying many keys is slow, and cannot change a verdict that is settled.
    has_leaked = any(result.p_value * _TRIES <= FALSE_ALARM_RATE for result in results + own)
    most_keys = FEW_KEYS if doubt or proof or has_leaked else case.effort.keys
    if question.key_searches:
        results += run(question.key_searches(case.survey, most_keys))
    key = case.survey.length(question.reuses_key, most_keys)

    attacks = tuple(_corrected(result, len(results + own)) for result in results + own)
    margin = deviations_for(FALSE_ALARM_RATE / (_TRIES * tap.modem.block_bits)) + _NINE_IN_TEN
    smallest = margin / (2 * attacks[0].scored_on ** 0.5)
    verdict: Verdict
    verdict, reason = ("inconclusive", doubt) if doubt else _decided(attacks, smallest, key, proof)
    if verdict == "leaks" and key.is_short and question.key_searches:
        notes.append(reasons.why_the_key_is_short(key))
    leaked = max(result.leaked_bits or 0.0 for result in attacks)
    return Judgement(question.words, verdict, reason, leaked, smallest, attacks, controls, key, tuple(notes))


def _needs_note(result: AttackResult) -> bool:
    """Whether the error rate is further from 0.5 than sampling, or the few keys of a short key, explain."""
    return result.p_value * _TRIES <= FALSE_ALARM_RATE and abs(result.error_rate - 0.5) >= _MIN_NOTED_DISTANCE


def _decided(
    attacks: Sequence[AttackResult], smallest_leak: float, key: KeyLength, proof: Proof | None
) -> tuple[Verdict, str]:
    if found := [result for result in attacks if result.found_leak]:
        return "leaks", reasons.why_it_leaks(found)
    if proof:
        return "proved", proof.statement
    if key.is_short:
        return "inconclusive", f"{reasons.why_the_key_is_short(key)} No attack won at this effort."
    return "no leak found", reasons.why_no_leak_was_found(attacks, smallest_leak, key)


def _corrected(result: AttackResult, tests: int) -> AttackResult:
    """Bonferroni's correction, which holds however the attacks depend on one another."""
    curve = tuple(_corrected(point, tests * len(result.curve)) for point in result.curve)
    result = replace(result, p_value=min(1.0, result.p_value * tests), curve=curve)
    if result.found_leak:
        return result
    return replace(result, finding="", message_bits=(), leaked_bits=result.leaked_bits and 0.0)


def _control(question: Question, tap: Tap, effort: Effort, kind: type[Unkeyed]) -> Control:
    def caught(spending: Effort) -> bool:
        results = question.attacks(replace(tap, modem=kind(tap.rng)), spending)
        counted = [result for result in results if result.name != FLIPPED_KEY_BIT]
        return any(_corrected(result, len(counted)).found_leak for result in counted)

    if kind is Unkeyed:
        # A little data shows it plainly, unless Eve's channel is so poor that she needs all that she has.
        return Control(kind.name, should_leak=True, passed=caught(_CONTROL_EFFORT) or caught(effort))
    return Control(kind.name, should_leak=False, passed=not caught(_CONTROL_EFFORT))


def _control_fault(controls: Sequence[Control], snr_db: float) -> str | None:
    failed = next((control for control in controls if not control.passed), None)
    if failed is None:
        return None
    fault = f"A control failed: these attacks {'missed' if failed.should_leak else 'accused'} {failed.modem}."
    is_too_far = failed.should_leak and snr_db < math.inf
    return f"{fault} At {snr_db:g} dB Eve hears too little to judge by." if is_too_far else fault
