"""The check under each exercise of the course."""

from collections.abc import Callable


def check(number: int, *answers: object) -> Callable[[Callable[[], None]], None]:
    """Run the decorated test at once, and print its verdict. The message of a failed assert is the hint.

    An exercise is untouched while an answer is `...` or holds one, or raises `NotImplementedError`.
    No verdict stops Run All.

    >>> root = 3
    >>> @check(1, root)
    ... def _():
    ...     assert root**2 == 4, f"Its square is {root**2}, and should be 4."
    Exercise 1: not yet. Its square is 9, and should be 4.
    """

    def run(test: Callable[[], None]) -> None:
        try:
            if _blank(answers):
                raise NotImplementedError
            test()
            verdict = "right."
        except NotImplementedError:
            verdict = "not tried. Fill in the cell above, run it, and run this one again."
        except AssertionError as hint:
            verdict = f"not yet. {hint}"
        except Exception as error:
            verdict = f"not yet. Trying your answer raised {type(error).__name__}: {error}"
        print(f"Exercise {number}: {verdict}")

    return run


def _blank(answer: object) -> bool:
    if isinstance(answer, dict):
        answer = list(answer.values())
    return any(map(_blank, answer)) if isinstance(answer, list | tuple | set) else answer is ...
