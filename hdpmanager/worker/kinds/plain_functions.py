"""Functions that stand for a class's one method."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.kinds.lone_reducers import stands_alone, takes


def fits_both_styles(role: str, job_code: Any) -> bool:
    """Tell whether a reducer or combiner can be called with a writer and without one."""
    if stands_alone(role, job_code):
        return True
    if role == "mapper" or isinstance(job_code, type) or not callable(job_code):
        return False
    return takes(job_code, 2) and takes(job_code, 3)


def is_plain(role: str, job_code: Any) -> bool:
    """Tell whether a function is meant to get a record, or a key and values, and no writer."""
    import inspect

    if not callable(job_code) or not takes(job_code, 1 if role == "mapper" else 2):
        return False
    if not takes(job_code, 3):
        return True
    parameters = inspect.signature(job_code).parameters
    if "writer" in parameters:
        return False
    if role == "mapper" and not takes(job_code, 0):
        return True
    if inspect.isgeneratorfunction(job_code):
        return "args" not in parameters
    return _returns_records(job_code)


def _returns_records(job_code: Any) -> bool:
    """Guess whether a function that fits both styles returns its records or emits them."""
    import inspect

    from hdpmanager.worker.kinds.slips import names_in_reach, returns_a_value

    function = inspect.unwrap(getattr(job_code, "func", job_code))
    code = getattr(function, "__code__", None)
    if not code or code.co_flags & inspect.CO_VARARGS:
        return False
    return returns_a_value(code) and "emit" not in names_in_reach([function], function.__globals__)


def how_to_write(role: str) -> str:
    if role == "mapper":
        return "A mapper takes one record: def mapper(line). After another job, that is one tuple."
    alone = "or the values alone, as len does" if role == "reducer" else "or is sum, min or max"
    return f"A {role} takes a key and its values, as in def {role}(key, values), {alone}."


def uses_a_writer(function: Any) -> bool:
    """Tell whether a function looks like one of Pydoop's, so that an error may speak of those."""
    import inspect

    from hdpmanager.worker.kinds.slips import names_in

    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    return "writer" in inspect.signature(function).parameters or "emit" in names_in(code)


def check_alone(role: str, job_code: Any) -> None:
    import inspect

    if inspect.isgeneratorfunction(job_code):
        raise InvalidJobError(
            f"the {role} {job_code.__name__} takes only the values, so it must return one result. "
            f"To yield records, take the key too: def {job_code.__name__}(key, values)."
        )
    check_plain(role, job_code)


def check_plain(role: str, job_code: Any) -> None:
    import inspect

    from hdpmanager.worker.kinds.slips import returns_a_value

    if not inspect.isfunction(job_code) or inspect.isgeneratorfunction(job_code):
        return
    if inspect.iscoroutinefunction(job_code) or not returns_a_value(job_code.__code__):
        cure = "Do one of those."
        if uses_a_writer(job_code):
            cure = "Do one of those, or take (key, value, writer) and call writer.emit(key, value)."
        raise InvalidJobError(
            f"the {role} {job_code.__name__} neither yields nor returns a record. {cure}"
        )


def with_lists_as_pairs(mapper: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap a mapper so that a returned list is many records. Before a reducer, it cannot be one."""

    def map_record(record: Any) -> Any:
        result = mapper(record)
        return iter(result) if type(result) is list else result

    return map_record
