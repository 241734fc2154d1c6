"""The console's forms: filters, which are read from the query string, and actions, which are posted."""

from typing import Any

from django import forms

from operator_app.admin.fields import InputField, JsonInputField
from operator_app.operations import inputs
from operator_app.operations.errors import InvalidInput

PAGE_SIZE = 50


class ConsoleForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # A page may show one field twice, so fields have no ids. Each label wraps its field instead.
        kwargs["auto_id"] = False
        super().__init__(*args, **kwargs)

    def validated(self) -> dict[str, Any]:
        """The cleaned data. Raises InvalidInput, as operations do, so that a page reports both in one way."""
        if not self.is_valid():
            raise InvalidInput({name: list(map(str, errors)) for name, errors in self.errors.items()})
        return self.cleaned_data


class PagingForm(ConsoleForm):
    model: type[inputs.Paging] = inputs.Paging
    cursor = InputField(model, "cursor")

    def query(self) -> Any:
        """An instance of `model`, for the operation that lists the rows."""
        values = {name: value for name, value in self.validated().items() if name in self.model.model_fields}
        return self.model(limit=PAGE_SIZE, **values)


class CacheFilterForm(PagingForm):
    model = inputs.Search
    search = InputField(model, "search", label="Key contains")


class ObjectFilterForm(PagingForm):
    model = inputs.ObjectFilter
    search = InputField(model, "search", label="Name contains")
    namespace = InputField(model, "namespace")
    state = InputField(model, "state", widget=forms.HiddenInput)
    # Not a ChoiceField: the page answers an unknown name with a 404 that suggests the nearest one.
    controller = forms.Field(required=False, widget=forms.Select)

    def __init__(self, data: Any, controllers: list[str]) -> None:
        super().__init__(data)
        self.fields["controller"].widget.choices = [("", "all"), *((name, name) for name in controllers)]


class NamespaceFilterForm(PagingForm):
    model = inputs.NamespaceFilter
    search = InputField(model, "search", label="Name contains")
    state = InputField(model, "state", widget=forms.HiddenInput)


class HeldFilterForm(PagingForm):
    model = inputs.HeldFilter
    cursor = InputField(model, "cursor")
    kind = InputField(model, "kind")
    primary = InputField(model, "primary")


class AuditFilterForm(ConsoleForm):
    """The query parameters of the audit list. `q` and `p` are the changelist's search text and page number."""

    action = InputField(inputs.AuditFilter, "action")
    controller = InputField(inputs.AuditFilter, "controller")
    user = InputField(inputs.AuditFilter, "user")
    target = InputField(inputs.AuditFilter, "target")
    cursor = InputField(inputs.AuditFilter, "cursor")
    q = InputField(inputs.Search, "search")
    p = forms.IntegerField(required=False, min_value=1)


class ActionForm(ConsoleForm):
    """The targets of an action, and the reason. `address` is the pattern of a target, such as `controller/source`."""

    target = forms.Field(widget=forms.MultipleHiddenInput, error_messages={"required": "Tick at least one row first."})
    reason = InputField(inputs.Reasoned, "reason", widget=forms.TextInput({"placeholder": "for the audit list"}))

    def __init__(self, *args: Any, address: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.address = address

    def clean_target(self) -> list[list[str]]:
        targets = [target.split("/") for target in dict.fromkeys(self.cleaned_data["target"])]
        if any(len(parts) != len(self.address.split("/")) for parts in targets):
            raise forms.ValidationError(f"Write it as {self.address}.")
        return targets

    def clean_reason(self) -> str:
        return (self.cleaned_data["reason"] or "").strip()

    def arguments(self) -> dict[str, Any]:
        """The operation's keyword arguments."""
        return {}


class RateLimitForm(ActionForm):
    burst = InputField(inputs.NewRate, "burst")
    per_second = InputField(inputs.NewRate, "per_second")

    def arguments(self) -> dict[str, Any]:
        return {"limit": inputs.NewRate(burst=self.cleaned_data["burst"], per_second=self.cleaned_data["per_second"])}


class NamespaceForm(ActionForm):
    namespace = forms.CharField(max_length=63)

    def arguments(self) -> dict[str, Any]:
        return {"namespace": self.cleaned_data["namespace"]}


class ApproveAllForm(ActionForm):
    up_to = forms.IntegerField(min_value=0, max_value=10**18)
    kind = InputField(inputs.HeldFilter, "kind")

    def arguments(self) -> dict[str, Any]:
        return {"up_to": self.cleaned_data["up_to"], "kind": self.cleaned_data["kind"]}


class RolloutForm(ActionForm):
    # The one that the page showed, so that a click cannot decide on a revision that has arrived since.
    revision = InputField(inputs.RolloutDecision, "revision")

    def arguments(self) -> dict[str, Any]:
        return {"revision": self.cleaned_data["revision"] or None}


class PushForm(ActionForm):
    key = InputField(inputs.Push, "key")
    value = JsonInputField(inputs.Push, "value", label="Value, as JSON; null removes the key")

    def arguments(self) -> dict[str, Any]:
        return {"pushed": inputs.Push(key=self.cleaned_data["key"], value=self.cleaned_data["value"])}
