"""A real JupyterLab on localhost, under headless Chromium, for the browser test and the widget benchmark."""

import ast
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
PATIENCE = 180  # seconds; a busy machine is slow to start a kernel
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
CELL = "jupyterapp.shell.currentWidget.content.widgets[0].model"
SERVER = """--no-browser --ip=127.0.0.1 --allow-root --LabApp.expose_app_in_browser=True --LabApp.news_url=None
--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"""
BROWSER = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""
HOMES = "JUPYTER_CONFIG JUPYTER_DATA JUPYTER_RUNTIME JUPYTERLAB_SETTINGS JUPYTERLAB_WORKSPACES"
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


class Lab:
    """One open notebook. `errors` and `requests` collect what the page logs and fetches."""

    def __init__(self, page):
        self.page, self.errors, self.requests = page, [], []
        page.set_default_timeout(1000 * PATIENCE)
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda socket: self.requests.append(socket.url))

    def wait_for_kernel(self):
        self.page.wait_for_selector(".jp-Notebook .jp-Cell")
        self.page.wait_for_function(f"{KERNEL}?.status == 'idle' && {KERNEL}.connectionStatus == 'connected'")

    def reload(self):
        self.command("docmanager:save")
        self.page.reload()
        self.wait_for_kernel()

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run(self, code):
        """Run `code` in the notebook's one cell."""
        self.page.evaluate(f"code => {CELL}.sharedModel.setSource(code)", code)
        self.command("notebook:run-all-cells")
        failure = self.page.evaluate(f"{CELL}.outputs.toJSON().find(output => output.ename)")
        assert not failure, f"{failure['ename']}: {failure['evalue']}"

    def show(self, code):
        """Run `code`, and return the widget that it shows."""
        self.run(code)
        output = self.page.locator(".jp-OutputArea-output:has(.causalmask svg)").first
        expect(output.locator(".causalmask svg").last).to_be_visible(timeout=1000 * PATIENCE)
        return output

    def value(self, expression):
        """The value of a Python expression in the kernel. It must print as a literal."""
        script = f"""async code => (await {KERNEL}.requestExecute(
            {{code: "", silent: true, user_expressions: {{code}}}}).done).content.user_expressions.code"""
        reply = self.page.evaluate(script, expression)
        assert reply["status"] == "ok", f"{reply['ename']}: {reply['evalue']}"
        return ast.literal_eval(reply["data"]["text/plain"])

    def until(self, expression, expected=True):
        """Wait for a click to reach Python."""
        deadline = time.monotonic() + PATIENCE
        while (value := self.value(expression)) != expected and time.monotonic() < deadline:
            self.page.wait_for_timeout(50)
        assert value == expected, f"{expression} is {value!r}"


def target(widget, *click):
    """The part of a picture that sends `click`."""
    return widget.locator(f"[data-click='{json.dumps(click)}']")


def click_cell(grid, row, column):
    (rows, columns, _), box = json.loads(grid.get_attribute("data-grid")), None
    while not box:  # there is none while the picture is being replaced
        box = grid.bounding_box()
    grid.click(
        position={
            "x": (column + 0.5) * box["width"] / len(columns),
            "y": (row + 0.5) * box["height"] / len(rows),
        }
    )


def control(widget, label):
    return widget.get_by_label(label, exact=True)


def press(widget, label):
    widget.get_by_role("button", name=label, exact=True).click()


def drag(page, slider, start=0.0, end=1.0, steps=5):
    """Drag between two shares of a slider's length."""
    slider.hover()
    box = slider.bounding_box()
    left, y = box["x"] + 1, box["y"] + box["height"] / 2
    page.mouse.move(left + start * (box["width"] - 2), y)
    page.mouse.down()
    page.mouse.move(left + end * (box["width"] - 2), y, steps=steps)
    page.mouse.up()


@contextmanager
def open_lab(folder=None, notebook="widgets.ipynb", arguments=()):
    """A laptop's window on `notebook`, served from `folder`; by default, on an empty notebook."""
    with tempfile.TemporaryDirectory() as scratch:
        if folder is None:
            (folder := Path(scratch, "notebooks")).mkdir()
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()], metadata=kernel)
            nbformat.write(book, folder / notebook)
        with _server(folder, Path(scratch), arguments) as (port, token), sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=BROWSER.split())
            lab = Lab(browser.new_page(viewport={"width": 1280, "height": 720}))
            lab.page.goto(f"http://127.0.0.1:{port}/lab/tree/{notebook}?token={token}")
            lab.wait_for_kernel()
            yield lab
            browser.close()


@contextmanager
def _server(folder, scratch, arguments):
    """Start a server in `folder` that keeps its own files in `scratch`, and yield its port and token."""
    homes = HOMES.split()
    env = {f"{name}_DIR": str(scratch / name) for name in homes} | {"IPYTHONDIR": str(scratch / "ipython")}
    for name, values in SETTINGS.items():
        file = scratch / f"JUPYTERLAB_SETTINGS/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    token, log = secrets.token_hex(), scratch / "server.log"
    command = [sys.executable, "-m", "jupyterlab", *SERVER.split(), *arguments]
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=os.environ | env | {"JUPYTER_TOKEN": token}, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + PATIENCE
        # The log gives the port once the server listens. Its runtime file may still be empty then.
        while not (address := re.search(r"is running at:.*?:(\d+)/", log.read_text(), re.DOTALL)):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield address[1], token
    finally:
        server.terminate()
        server.wait()
