"""scikit-learn's conventions, without importing it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import MISSING, dataclass, fields
from typing import Any, Self

from topicsmith.errors import NotFittedError, TopicsmithError, did_you_mean
from topicsmith.forks import fork_safe_class
from topicsmith.storage.checkpoint import job


@dataclass(eq=False, repr=False)
class Estimator:
    """A dataclass whose fields are its parameters: stored as given, and checked by `fit`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("topicsmith."):
            fork_safe_class(cls)

    def __new__(cls, *_: Any, **parameters: Any) -> Self:
        """Python's own message would name a private base class, and suggest nothing."""
        known = [field.name for field in fields(cls)]
        if cls.__module__.startswith("topicsmith."):  # a user's subclass may take others
            for name in parameters.keys() - known:
                raise TypeError(_no_such_parameter(cls, name, known))
        return super().__new__(cls)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise TopicsmithError(_no_such_parameter(type(self), name, known))
            setattr(self, name, value)
        return self

    def _identity(self) -> dict[str, Any]:
        """What decides a fit besides its data. Threads never do."""
        return {"model": type(self).__name__} | self.get_params() | {"n_jobs": None}

    def _job(self, **data: Any) -> AbstractContextManager[None]:
        """The block that fits, so that a checkpoint of any other fit is refused."""
        return job(lambda: self._identity() | data)

    def __repr__(self) -> str:
        shown = []
        for field in sorted(fields(self), key=lambda field: bool(field.kw_only)):
            value = repr(getattr(self, field.name))
            if field.default is MISSING or value != repr(field.default):
                shown.append(f"{field.name}={value if len(value) <= 60 else value[:57] + '...'}")
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(sparse=True, string=True, positive_only=True),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _learnt(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return vars(self)["_fitted"]


def _no_such_parameter(kind: type, name: str, known: Iterable[str]) -> str:
    return f"{kind.__name__} has no parameter `{name}`.{did_you_mean(name, known)}"
