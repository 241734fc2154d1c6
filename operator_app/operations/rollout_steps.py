"""Judges the step that a rollout is at, and chooses the primaries of the next (G13). It changes nothing."""

from typing import NamedTuple, TypeAlias

from operator_app.common.tables import primary_id
from operator_app.operations import keys, wording
from operator_app.store.overview import ControllerOverview, Overview
from operator_app.store.rollouts import Findings, Progress, Surveyed, TrialReader, Worse


class Wait(NamedTuple):
    why: str  # A sentence.
    is_stuck: bool = False  # Time alone will not end it.


class Overdue(NamedTuple):
    primaries: list[Worse]


class NextStep(NamedTuple):
    step: int
    primaries: list[Surveyed]


class Finish(NamedTuple):
    """Every step has passed."""


Judgement: TypeAlias = Wait | Overdue | NextStep | Finish


def judge(reader: TrialReader, overview: Overview, controller: str, progress: Progress) -> Judgement:
    """For a rollout in which no primary has got worse."""
    candidate = overview.candidates.get(controller)
    if not (candidate and overview.has_worker(candidate.spec)):
        return Wait(f"No worker of revision {progress.revision} is running.", is_stuck=True)
    if not overview.is_open:
        return Wait("Nothing can run at the moment.")
    sides = (candidate.spec, overview.controllers[controller].spec)
    states = [overview.readiness(spec, spec.sources[0]).state for spec in sides]
    if states == ["absent", "absent"]:
        return Finish()
    # A list that is under way may yet bring primaries, which must not be taken for deleted.
    if states[0] == "syncing" or all(candidate.blockers(scope) for scope in candidate.namespaces.watched or [""]):
        return _blocked(candidate)
    findings = reader.findings()
    return _judge_step(reader, findings, progress, overview.now) or _choose(reader, findings, candidate, progress)


def size_of(step: int | str, total: int) -> int:
    """How many of `total` primaries have moved once that step has begun. A percentage is rounded up."""
    return min(step, total) if isinstance(step, int) else -(-total * int(step.removesuffix("%")) // 100)


def _judge_step(reader: TrialReader, findings: Findings, progress: Progress, now: float) -> Wait | Overdue | None:
    """None once the step has passed."""
    waiting = [one for one in reader.survey([*findings.waiting]) if one.standing == "counted"]
    if overdue := [one for one in waiting if now - findings.waiting[one.key] > progress.deadline * 1000]:
        return Overdue([Worse(one.key, "waiting", one.message) for one in overdue])

    soaked_at, awaited = findings.soaking_since + progress.soak * 1000, set(findings.awaited)
    # One that starts to wait after the soak delays no more, or a fleet that is always being edited would never pass.
    if delaying := [one for one in waiting if one.key in awaited or findings.waiting[one.key] <= soaked_at]:
        first = delaying[0]
        left = wording.duration(progress.deadline - (now - findings.waiting[first.key]) / 1000)
        return Wait(wording.sentence(f"{keys.shown(first.key)} halts it in {left} if it still waits: {first.message}"))

    blocked = None
    for one in reader.survey(findings.awaited):
        if one.standing == "counted":
            return Wait(f"{keys.shown(one.key)} has yet to run.")
        if one.standing == "blocked":
            blocked = one
    if blocked and not findings.has_run_any:
        return Wait(f"No object has run yet, and {keys.shown(blocked.key)} is blocked.", is_stuck=True)
    if findings.has_run_any and now < soaked_at:
        return Wait(f"The step passes in {wording.duration((soaked_at - now) / 1000)} if none gets worse.")
    return None


def _choose(reader: TrialReader, findings: Findings, candidate: ControllerOverview, progress: Progress) -> Judgement:
    """A step that would move no primary is left out. One whose primaries never ran is filled with others."""
    surveyed = [*reader.survey(reader.primaries(candidate.spec))]
    counted = [one for one in surveyed if one.standing == "counted"]
    # One that fails already would show little. The hash spreads a step over namespaces, the same way in each rollout.
    unmoved = sorted(
        (one for one in counted if not one.moved),
        key=lambda one: (bool(one.trouble_before), primary_id(candidate.spec.name, one.key)),
    )
    first = progress.step if findings.has_run_any else max(progress.step - 1, 0)
    for number, step in enumerate(progress.steps[first:], first + 1):
        if (missing := size_of(step, len(counted)) - (len(counted) - len(unmoved))) > 0:
            return NextStep(number, unmoved[:missing])
    if not findings.has_run_any and (candidate.blockers() or any(one.standing == "blocked" for one in surveyed)):
        return _blocked(candidate)
    return Finish()


def _blocked(candidate: ControllerOverview) -> Wait:
    cause = ", ".join(candidate.blockers()) or "a source that is not synced"
    return Wait(f"Revision {candidate.spec.revision} is blocked by {cause}.", is_stuck=True)
