"""Run by check-installs, in an environment that has nsplan and none of its extras."""

import json
import pydoc
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import nsplan
from nsplan.errors import MissingExtraError
from nsplan.models import Anthropic, Gemini, Local, Message, Ollama, OpenAI, Request
from nsplan.worlds import warehouse

EXAMPLE = nsplan.domains.open_domain("blocksworld").examples[0]
HELLO = Request((Message("user", "Hello"),))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": str(EXAMPLE.problem)}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}], "message": message}).encode())


assert nsplan.__file__.startswith(sys.prefix) and not find_spec("torch") and not find_spec("domains")
with HTTPServer(("127.0.0.1", 0), Handler) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    for model in (Ollama("stub", url), OpenAI("stub", url, api_key="")):
        assert nsplan.plan(EXAMPLE.text, domain="blocksworld", model=model, strategy="whole").solved
    server.shutdown()
readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
example = {}
exec(re.search(r"^```python\n(.*?)^```", readme, re.M | re.S)[1], example)
assert example["episode"].success
assert "zero_shot_plan" in pydoc.plain(pydoc.render_doc(nsplan))
assert "Kitchen" in pydoc.plain(pydoc.render_doc(nsplan.worlds))
assert warehouse.solve("S4").solved
assert nsplan.evaluation.sweep([EXAMPLE], {"search": nsplan.planners.Search()}).rows[0]["success"]

for extra, use in {
    "local": Local().load,
    "sim": lambda: nsplan.worlds.Tabletop,
    "anthropic": lambda: Anthropic("stub", url, api_key="key").complete(HELLO),
    "gemini": lambda: Gemini("stub", url, api_key="key").complete(HELLO),
    "up": lambda: nsplan.interop,
    "bench": nsplan.evaluation.Report([]).plot,
}.items():
    try:
        use()
    except MissingExtraError as error:
        assert error.extra == extra
    else:
        raise AssertionError(f"{extra} worked without its extra")
