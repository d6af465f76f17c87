"""What every widget shares: controls above a picture, both redrawn when a trait changes."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import anywidget
from IPython.display import DisplayHandle, display
from traitlets import Dict, Enum, TraitType, Unicode

from .. import checks
from ..alarms import Scenario
from ..plots.charts import note
from ..plots.drawing import Drawing, fitted, stacked
from ..plots.paint import png

WIDTH, HALF = 880, 430  # of a picture, which fills a notebook's cell on a laptop; and of one of two panes
HERE = Path(__file__).parent

# A live view outlives its kernel only as an error. So each follows a still picture, and just one of the two shows.
STILL = """<style>
.jp-OutputArea-child:has(.causalmask-still) + :not(:has(LIVE)),
.jp-OutputArea-child:has(.causalmask-still):has(+ * LIVE) {{ display: none }}
</style><div class="causalmask-still"><em>A still picture: run this cell to use the widget.</em><br>
<img src="data:image/png;base64,{picture}" alt="{name}" width="{width}"></div>"""
STILL = STILL.replace("LIVE", ".causalmask:not(.jupyter-widgets-disconnected)")

_lock = RLock()  # cells, clicks and training may each run on a thread of their own
_batches: list[dict["Panel", None]] = []  # for each open `together`, the panels that wait to be drawn


@contextmanager
def together() -> Iterator[None]:
    """Draw each panel once, after several changes."""
    with _lock:
        _batches.append({})
        try:
            yield
        finally:
            for panel in _batches.pop():
                panel.refresh()


class Choice(TraitType):
    """A trait whose value is one of `options(panel)`."""

    def __init__(self, default: object, options: Callable[[Any], Sequence[Any]]) -> None:
        super().__init__(default)
        self.options = options

    def validate(self, panel: Any, value: Any) -> Any:
        checks.one_of(str(self.name), value, self.options(panel))
        return value


class Control(NamedTuple):
    kind: str  # "button", "switch", "menu", "slider", "break" to start a row, or "interrupt" the kernel
    label: str = ""
    act: Callable[[int], object] = int  # given the place of the option chosen
    options: Sequence[str] = ()
    place: int = 0
    words: str = ""  # the value, which Python may have set between a slider's stops or beyond them
    enabled: bool = True


class Panel(anywidget.AnyWidget):
    """A subclass tags its traits `draw=True`, and writes `draw` and `controls`.

    An action raises its errors when Python calls it, and shows them above the picture when the mouse does.
    """

    _esm, _css = ((HERE / name).read_text("utf-8") for name in ("panel.js", "panel.css"))
    frame = Dict().tag(sync=True)  # all that the browser shows, and whether to ask for pending work
    error = Unicode().tag(sync=True)  # what went wrong in the last action, if anything
    hint = ""

    def __init__(self, **traits: Any) -> None:
        self._frames = 0
        self._output: DisplayHandle | None = None
        super().__init__(**traits)
        self.on_msg(lambda _, message, buffers: self.attempt(lambda: self._answer(message)))
        self.observe(self.refresh, self.trait_names(draw=True))
        self.refresh()

    def __repr__(self) -> str:
        return f"{type(self).__name__} (run the notebook to use it)"

    def draw(self) -> Drawing:
        raise NotImplementedError

    def controls(self) -> list[Control]:
        return []

    def click(self, *target: Any) -> None:
        """Answer a click on a drawing whose `click` is `target`."""

    def pending(self) -> Sequence[Callable[[], object]]:
        """The short pieces of slow work that the picture still lacks, most urgent first."""
        return []

    def button(self, label: str, action: Callable[[], object], enabled: bool = True) -> Control:
        return Control("button", label, lambda _: action(), enabled=enabled)

    def picker(self, label: str, options: Sequence[Any], action: Callable[[Any], object]) -> Control:
        """A menu of things to do."""
        return Control("menu", label, lambda k: k and action(options[k - 1]), ["…", *map(str, options)])

    def menu(self, trait: str, label: str, options: Sequence[Any] = ()) -> Control:
        """An Enum or a Choice knows its own `options`."""
        kind = self.traits()[trait]
        options = list(options or (kind.options(self) if isinstance(kind, Choice) else kind.values))
        return self._tied("menu", trait, label, options, options.index(getattr(self, trait)), True)

    def switch(self, trait: str, label: str) -> Control:
        return self._tied("switch", trait, label, [False, True], int(getattr(self, trait)), True)

    def slider(self, trait: str, label: str, stops: Sequence[float], enabled: bool = True) -> Control:
        nearest = min(range(len(stops)), key=lambda k: abs(stops[k] - getattr(self, trait)))
        return self._tied("slider", trait, label, stops, nearest, enabled)

    def refresh(self, change: object = None, keep_error: bool = False) -> None:
        with _lock:
            if _batches:
                _batches[-1][self] = None
                return
            self._frames += 1
            self.error = self.error * keep_error
            controls = [control._asdict() | {"act": None} for control in self.controls()]
            frame = {"number": self._frames, "controls": controls, "hint": self.hint, "pending": False}
            try:
                with self.reporting():
                    frame |= {"svg": self.draw().svg(), "pending": bool(self.pending())}
            finally:  # if the picture fails, the controls must still show the setting to blame
                self.frame = self.frame | frame

    def finish(self) -> None:
        """Do all the pending work now."""
        while self._work():
            pass
        self.refresh(keep_error=True)

    def still(self) -> Drawing:
        """The finished picture, for a reader without a kernel. A line of settings stands in for the controls."""
        self.finish()
        with _lock:
            settings = "    ".join(f"{c.label}: {c.words}" for c in self.controls() if c.words and c.enabled)
            lines = [fitted(words, WIDTH, 11) for words in (settings, self.error or self.hint)]
            return stacked(note(*lines), self.draw())

    def renew_still(self) -> None:
        """Bring the still picture in the notebook up to date."""
        if self._output:
            self._output.update(self._still_bundle(), raw=True)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error in the widget on its way out: JupyterLab hides those that a callback raises."""
        try:
            yield
        except Exception as error:
            self.error = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
            raise

    def attempt(self, action: Callable[[], object]) -> None:
        with suppress(Exception), self.reporting():
            action()

    def _ipython_display_(self) -> None:
        self._output = display(self._still_bundle(), raw=True, display_id=True)
        display(self._repr_mimebundle_()[0] | {"text/plain": ""}, raw=True)  # type: ignore[index]

    def _still_bundle(self) -> dict[str, str]:
        picture = b64encode(png(still := self.still())).decode()
        html = STILL.format(picture=picture, name=type(self).__name__, width=round(still.width))
        return {"text/plain": repr(self), "image/png": picture, "text/html": html}

    def _tied(
        self, kind: str, trait: str, label: str, options: Sequence[Any], place: int, enabled: bool
    ) -> Control:
        words, names = _words(getattr(self, trait)), list(map(_words, options))
        return Control(kind, label, lambda k: setattr(self, trait, options[k]), names, place, words, enabled)

    def _work(self) -> bool:
        with _lock:
            for piece in (work := self.pending())[:1]:
                piece()
            return bool(work)

    def _answer(self, message: dict[str, Any]) -> None:
        if message.get("ticket") == self._frames:
            self._work()
            self.refresh(keep_error=True)
        elif "ticket" not in message:
            with together():
                self.refresh()  # the browser waits for an answer, even if nothing changes
                if "click" in message:
                    self.click(*message["click"])
                for control in self.controls():
                    if control.label == message.get("control") and control.enabled:
                        control.act(message["place"])


class StormPanel(Panel):
    """A panel that offers both kinds of storm."""

    storm = Enum(["slow", "fast"]).tag(draw=True)

    def use(self, scenario: Scenario) -> None:
        """Start with this scenario, and let its twin stand for the other kind."""
        self.storm = "fast" if Scenario.checked(scenario).latched else "slow"
        self._scenarios = {"slow": scenario.slow(), "fast": scenario.fast(), self.storm: scenario}

    @property
    def scenario(self) -> Scenario:
        return self._scenarios[self.storm]


def _words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
