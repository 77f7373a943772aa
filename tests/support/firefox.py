"""Driving the system's Firefox over its own Marionette protocol, which needs no driver program."""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.support.waiting import wait_for

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's key for a reference to one
PATIENCE = 60  # seconds


class Firefox:
    def __init__(self, stream, downloads):
        self.stream, self.downloads = stream, downloads
        self._receive()
        self.send("NewSession", timeouts={"implicit": 1000 * PATIENCE})

    def send(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self._receive()
        assert not error, error
        return result

    def run(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def click(self, selector):
        self.send("ElementClick", id=self._find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self._find(selector), text=text)

    def text(self, selector):
        """Of the first such element, once there is one."""
        return self.send("GetElementText", id=self._find(selector))["value"]

    def _find(self, selector):
        return self.send("FindElement", using="css selector", value=selector)["value"][ELEMENT]

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))


@contextmanager
def started(program, folder):
    preferences = {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            file = folder / "MarionetteActivePort"
            port = int(wait_for(lambda: file.exists() and file.read_text(), process, PATIENCE))
            with socket.create_connection(("127.0.0.1", port), 2 * PATIENCE) as connection:
                yield Firefox(connection.makefile("rwb"), folder)
        finally:
            process.terminate()
