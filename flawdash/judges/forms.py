"""The form that defines a judge."""

from typing import Any

from django import forms

from flawdash.judges.models import JudgeProfile
from flawdash.judges.naming import follow_rename
from flawdash.ui.editing import RefusesStaleSaves
from flawdash.ui.key_variables import check_not_own_setting
from flawdash.ui.refusals import as_field_error
from scanner.judges.spec import BUILTIN_JUDGES, THINKING_TOKENS, JudgeSpec

_PROVIDERS = [
    ("openai", "OpenAI-compatible: OpenAI, Azure, vLLM, Ollama, llama.cpp"),
    ("openai-responses", "OpenAI's Responses API"),
    ("anthropic", "Anthropic"),
]
_UNSET = "Sent only if you set it."


class JudgeForm(RefusesStaleSaves, forms.ModelForm[JudgeProfile]):
    provider = forms.ChoiceField(choices=_PROVIDERS)
    effort = forms.ChoiceField(
        choices=[("", "The model's default"), *((effort, effort) for effort in THINKING_TOKENS)],
        required=False,
        help_text="How much the model thinks. Thinking is billed as reply tokens.",
    )

    class Meta:
        model = JudgeProfile
        fields = [
            "label", "provider", "model", "base_url", "key_variable", "price_in", "price_out", "requests_per_minute",
            "temperature", "top_p", "seed", "effort", "max_tokens", "timeout", "tight_schema",
        ]  # fmt: skip
        labels = {
            "label": "Name",
            "base_url": "Address",
            "key_variable": "Name of the key's variable",
            "price_in": "Price of prompts",
            "price_out": "Price of replies",
            "top_p": "Top-p",
            "max_tokens": "Longest reply",
        }
        help_texts = {
            "label": "What people pick when they start a scan or a trial.",
            "model": "As the provider spells it.",
            "base_url": "Such as http://127.0.0.1:8080/v1. Leave it empty for the provider's own. Code is sent here.",
            "key_variable": "A variable in the workers' environment; OPENAI_API_KEY or ANTHROPIC_API_KEY if empty.",
            "price_in": "USD per million tokens. Without prices, costs are unknown and cannot be limited.",
            "price_out": "USD per million tokens.",
            "requests_per_minute": "Across all workers. Leave it empty for no limit.",
            "temperature": _UNSET,
            "top_p": _UNSET,
            "seed": _UNSET,
            "max_tokens": "In tokens, reasoning included.",
            "timeout": "Seconds for one request.",
            "tight_schema": "For small local models: short replies that can only quote the code shown.",
        }

    def clean_label(self) -> str:
        label: str = self.cleaned_data["label"]
        if label in BUILTIN_JUDGES:
            raise forms.ValidationError("That name belongs to the built-in judge.")
        others = JudgeProfile.with_deleted.exclude(pk=self.instance.pk)
        if label != self.instance.label and others.filter(label__iexact=label).exists():
            raise forms.ValidationError("Another judge has this name.")
        return label

    def clean_base_url(self) -> str:
        return self._checked_alone("base_url")

    def clean_key_variable(self) -> str:
        name = self._checked_alone("key_variable")
        check_not_own_setting(name)
        return name

    def clean(self) -> dict[str, Any] | None:
        if not self.errors:
            _checked(JudgeProfile(**self.cleaned_data).spec())
        return self.cleaned_data

    def save(self, commit: bool = True) -> JudgeProfile:
        if self.instance.pk and "label" in self.changed_data:
            follow_rename(self.initial["label"], self.instance.label)
        if set(self.changed_data) - {"label"}:
            self.instance.test_run, self.instance.test_checks = None, []
        return super().save(commit)

    def _checked_alone(self, field: str) -> str:
        try:
            return str(getattr(_checked(JudgeSpec("openai/any", **{field: self.cleaned_data[field]})), field))
        except forms.ValidationError:
            self.data = {**dict(self.data.items()), field: ""}  # it may hold a key, pasted by mistake
            raise


def _checked(spec: JudgeSpec) -> JudgeSpec:
    with as_field_error():
        return spec.checked()
