"""The framework's part of a status: `Ready`, `Stalled` and `observedGeneration`, which `kubectl wait` and Flux read."""

from operator_app.core import names
from operator_app.core.field_selectors import parse_fields
from operator_app.core.selectors import parse_selector
from operator_app.core.values import Manifest
from operator_app.reconcile.conditions import Verdict, conditions_of, is_true, stamped, status_of, with_conditions
from operator_app.reconcile.state import RunState
from operator_app.reconcile.status_authorship import Authorship
from operator_app.reconcile.status_sharing import PENDING, combined, stored_verdicts, verdict_type
from operator_app.store.entries import Entry

# Beside a `Ready` of someone else's, a peer records a verdict only when it is not ready.
_SILENT = Verdict(True, "Reconciled", "it has reported no problem")


class Readiness:
    """Decides that part for one version of the primary, which may be newer than the one that the run saw."""

    def __init__(self, state: RunState, live: Entry) -> None:
        obj = live.manifest()
        self.current = status_of(obj)
        self.authorship = Authorship(live.head.status_managers, self.current, state.memo)
        self._state = state
        self._conditions = conditions_of(self.current)
        self._stored = stored_verdicts(self.current)
        self._peers = [
            peer.name
            for peer in state.view.spec.peers
            if peer.name not in state.claim.absent_peers
            and parse_selector(peer.selector).matches(obj["metadata"].get("labels"))
            and parse_fields(peer.fields).matches(obj)
        ]

        # Without the subresource, each write of the status raises the generation too.
        is_flat = not state.writes.served(state.view.sources[0]).has_status
        seen, newest = state.primary.head, live.head.generation
        self._seen_generation = newest if is_flat and seen.spec == live.head.spec else seen.generation
        # The generation that the status is about. A peer may have reported on a later one during this run.
        reported = (one for _, one in self._stored.values() if isinstance(one, int) and one <= (newest or 0))
        self.generation = self._seen_generation and max([self._seen_generation, *reported])
        is_raised = is_flat and self.generation == newest
        self.generation_after_write = newest + 1 if newest and is_raised else self.generation

        # The field manager of each part that has to be left as it is.
        self.foreign = {} if self._takes_over() else self.authorship.foreign | self._failure_of_another_operator()

    def concluded(self, status: Manifest, verdict: Verdict, own: dict[str, Manifest], stamp: int | None) -> Manifest:
        """`status` with the run's verdict in it, and with `stamp` as its generation.

        `own` has the `Ready` and `Stalled` that the author's function has set.
        """
        verdict, own = with_authors_word(verdict, own)
        changes: dict[str, Manifest | None] = dict.fromkeys(map(verdict_type, self._stored))
        if self._peers:
            verdicts = self._all_verdicts(verdict)
            verdict, own = combined(verdicts), {}
            if self._stored or not (verdict.ready and self._leaves_ready(verdict)):
                for name, one in sorted(verdicts.items()):
                    changes[verdict_type(name)] = one.as_condition(verdict_type(name), self.current)
        if self._leaves_ready(verdict):
            return stamped(with_conditions(status, changes), changes, stamp)

        if "Stalled" not in self.foreign:
            stalled = verdict._replace(ready=True).as_condition("Stalled", self.current)
            changes["Stalled"] = stalled if verdict.stalled and "Ready" not in self.foreign else None
        elif verdict.ready and is_true(self._conditions["Stalled"]):
            verdict = Verdict(False, "Waiting", f"{self.foreign['Stalled']} reports that it is stalled")
        changes = {"Ready": verdict.as_condition("Ready", self.current), **changes}
        status = stamped(with_conditions(status, changes), changes, stamp)
        if "observedGeneration" in self.foreign:
            if verdict.ready:  # The other manager may not have seen the newest generation.
                status = stamped(status, ["Ready"], self.current["observedGeneration"])
        elif stamp is not None and "Ready" not in self.foreign:
            status["observedGeneration"] = stamp
        return stamped(with_conditions(status, own), own.keys() & self._state.status.set_types, stamp)

    def _takes_over(self) -> bool:
        controller, author = self._state.controller, self._state.status
        # A converged run sets its fields to the values that they have, which changes nothing.
        sets_status = author.is_set or (author.was_used and self.authorship.has_written_fields(controller.name))
        return bool(controller.status or controller.kind.spec or controller.kind.status or sets_status)

    def _failure_of_another_operator(self) -> dict[str, str]:
        """A controller that is not declared here may since have been renamed, so its word lasts one generation."""
        name, ready = self.authorship.controller_of_ready(), self._conditions.get("Ready")
        declared = [self._state.controller.name, *(peer.name for peer in self._state.view.spec.peers)]
        if not ready or is_true(ready) or name in ("", *declared):
            return {}
        return {"Ready": names.field_manager(name)} if ready.get("observedGeneration") == self.generation else {}

    def _leaves_ready(self, verdict: Verdict) -> bool:
        """Someone else's status stays as it is, except that a failure never leaves `Ready=True` standing."""
        ready = self._conditions.get("Ready")
        is_foreign = "Ready" in self.foreign or (ready is None and bool(self.foreign))
        return is_foreign and not (verdict.failed and is_true(ready))

    def _all_verdicts(self, mine: Verdict) -> dict[str, Verdict]:
        verdicts = {self._state.controller.name: mine if self.generation == self._seen_generation else PENDING}
        for name in self._peers:
            if name in self._stored:
                verdict, generation = self._stored[name]
                verdicts[name] = verdict if generation in (self.generation, None) else PENDING
            else:
                verdicts[name] = _SILENT if self.authorship.foreign else PENDING
        return verdicts


def with_authors_word(verdict: Verdict, own: dict[str, Manifest]) -> tuple[Verdict, dict[str, Manifest]]:
    """The author's conditions are used instead of the framework's, unless that would hide a problem."""
    own = dict(own)
    if verdict.stalled:
        own.pop("Stalled", None)
    elif verdict.ready and is_true(own.get("Stalled")):
        stalled = Verdict.of(own["Stalled"])
        verdict = Verdict(False, "Terminal", stalled.message or stalled.reason)
    if not verdict.ready and is_true(own.get("Ready")):
        del own["Ready"]
    if "Ready" in own and not verdict.stalled:
        verdict = Verdict.of(own["Ready"])
    return verdict, own
