"""Just enough of the Hub, on loopback, to push to and pull from. It has no LFS or Xet."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/repos/create":
            return self.create(json.loads(body))
        if self.path == "/api/validate-yaml":
            return self.reply({})
        repo, action = re.match(r"/api/\w+/([\w-]+/[\w-]+)/([\w-]+)", self.path).groups()
        if repo not in hub.repos:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        match self.command, action:
            case "POST", "preupload":
                plain = {"uploadMode": "regular", "shouldIgnore": False}
                self.reply({"files": [file | plain for file in json.loads(body)["files"]]})
            case "POST", "commit":
                self.commit(repo, map(json.loads, body.splitlines()))
            case "POST", "hardware":
                hub.settings[repo]["hardware"] = flavor = json.loads(body)["flavor"]
                self.reply({"stage": "BUILDING", "hardware": {"requested": flavor}})
            case "PUT", "settings":
                hub.settings[repo] |= json.loads(body)
                self.reply({})
            case _:
                self.reply({}, 404)

    do_PUT = do_POST

    def create(self, request):
        """As on the Hub, a repo that exists answers 409 with its URL, and keeps its settings."""
        hub, repo = self.server, f"{request['organization']}/{request['name']}"
        url = f"{hub.url}/{'spaces/' if request.get('type') == 'space' else ''}{repo}"
        if repo in hub.repos:
            return self.reply({"error": "You already created this repo", "url": url}, 409)
        hub.repos[repo] = {}
        hub.settings[repo] = {"visibility": "public", "hardware": "cpu-basic"} | request
        return self.reply({"url": url})

    def commit(self, repo, lines):
        hub = self.server
        for line in lines:
            if line["key"] == "file":
                hub.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del hub.repos[repo][line["value"]["path"]]
        hub.visibility_at_commits.append(hub.settings[repo]["visibility"])
        self.reply({"commitUrl": f"{hub.url}/{repo}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_GET(self):
        match = re.match(r"(/api/\w+)?/([\w-]+/[\w-]+)(?:/(\w+)/\w+/?)?([^?]*)", self.path)
        files = self.server.repos.get(match[2]) if match else None
        if files is None:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        if match[3] == "tree":
            entries = [
                {"type": "file", "path": n, "size": len(x), "oid": digest(x)}
                for n, x in files.items()
            ]
            return self.reply(entries)
        if match[1]:
            return self.reply(
                {"id": match[2], "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}
            )
        if match[4] not in files:
            return self.reply({}, 404, X_Error_Code="EntryNotFound")
        return self.reply(
            files[match[4]], ETag=f'"{digest(files[match[4]])}"', X_Repo_Commit=COMMIT
        )

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


COMMIT = "c" * 40


def digest(data):
    return hashlib.sha1(data).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.settings, self.visibility_at_commits = {}, {}, []
        self.env = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_TOKEN": "stand-in",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_ETAG_TIMEOUT": "10",
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()
