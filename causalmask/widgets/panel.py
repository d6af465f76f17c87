"""What every widget shares: controls above a picture that is redrawn when a trait changes."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as ui
from traitlets import Int, Unicode

from .charts import note
from .drawing import WIDTH, Drawing, fitted, stacked
from .still import png

HERE = Path(__file__).parent


class Canvas(anywidget.AnyWidget):
    """An SVG, under a line that holds a hint or an error."""

    _esm = (HERE / "canvas.js").read_text("utf-8")
    _css = (HERE / "canvas.css").read_text("utf-8")
    svg = Unicode().tag(sync=True)
    hint = Unicode().tag(sync=True)
    error = Unicode().tag(sync=True)
    ticket = Int().tag(sync=True)  # the browser hands each new one back, to ask for the next piece of work


class Panel(ui.VBox):
    """A subclass tags its traits `draw=True`, writes `draw`, and calls `show` with its controls.

    An action raises its errors when Python calls it, and shows them above the picture when the mouse does.
    """

    hint = ""
    controls: ui.HBox

    def __init__(self, **traits: Any) -> None:
        self.canvas = Canvas()
        self._stated: dict[str, Any] = {}  # the labelled controls that change the picture
        self._holds, self._stale = 0, False
        super().__init__(**traits)

    def __repr__(self) -> str:
        return f"{type(self).__name__} (run the notebook to use it)"

    def draw(self) -> Drawing:
        raise NotImplementedError

    def click(self, *target: Any) -> None:
        """Answer a click on a drawing whose `click` is `target`."""

    def pending(self) -> Sequence[Callable[[], object]]:
        """The short pieces of slow work that the picture still lacks, most urgent first."""
        return []

    @property
    def error(self) -> str:
        """What went wrong in the last action, if anything."""
        return self.canvas.error

    def show(self, *controls: ui.Widget) -> None:
        self.controls = ui.HBox(controls).add_class("causalmask-controls")
        self.children = [self.controls, self.canvas]
        self.add_class("causalmask-panel")
        self.canvas.on_msg(self._receive)
        self.observe(self.refresh, self.trait_names(draw=True))
        self.finish()

    def refresh(self, change: object = None) -> None:
        self._stale = bool(self._holds)
        if self._stale:
            return
        with self.canvas.hold_sync(), self.reporting():
            self.canvas.svg = self.draw().svg()
            self.canvas.hint, self.canvas.error = self.hint, ""
            self.canvas.ticket += bool(self.pending())

    @contextmanager
    def together(self) -> Iterator[None]:
        """Draw once after several changes."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            if self._stale:
                self.refresh()

    def finish(self) -> None:
        """Do all the pending work now."""
        while work := self.pending():
            work[0]()
        self.refresh()

    def still(self) -> Drawing:
        """The finished picture, for a reader without a kernel. A line of settings stands in for the controls."""
        if self.pending():
            self.finish()
        values = {c.description: getattr(self, name) for name, c in self._stated.items() if not c.disabled}
        settings = (f"{label}: {_setting(value)}" for label, value in values.items())
        notes = [note(fitted(words, WIDTH, 11)) for words in ("     ".join(settings), self.error) if words]
        return stacked(*notes, self.draw())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**options) | {"image/png": b64encode(png(self.still())).decode()}

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error in the widget on its way out: JupyterLab hides those that a callback raises."""
        try:
            yield
        except Exception as error:
            self.canvas.error = (
                str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            )
            raise

    def button(self, label: str, action: Callable[[], object], icon: str = "", **look: str) -> ui.Button:
        button = ui.Button(description=label, icon=icon, **look)
        button.on_click(lambda _: self._attempt(action))
        return button

    def control(self, trait: str, kind: type[ui.ValueWidget], label: str, **options: Any) -> Any:
        """A control tied to a trait. Python may set the trait beyond a slider's range, or between its stops."""
        control = kind(value=getattr(self, trait), description=label, **options)

        def moved(change: Any) -> None:
            value = round(change.new) if isinstance(self.traits()[trait], Int) else change.new
            self._attempt(lambda: setattr(self, trait, value))

        def follow(change: Any) -> None:
            control.unobserve(moved, "value")
            control.value = change.new
            control.observe(moved, "value")

        control.observe(moved, "value")
        self.observe(follow, trait)
        if label and self.trait_metadata(trait, "draw"):
            self._stated[trait] = control
        return control

    def _receive(self, canvas: Canvas, message: dict[str, Any], buffers: object) -> None:
        if "click" in message:
            self._attempt(self.together()(lambda: self.click(*message["click"])))
        elif message["ticket"] == canvas.ticket and (work := self.pending()):
            self._attempt(work[0], self.refresh)

    def _attempt(self, *actions: Callable[[], object]) -> None:
        with suppress(Exception), self.reporting():
            for action in actions:
                action()


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
