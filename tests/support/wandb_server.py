"""A stand-in for the W&B server on loopback: as much of it as the real client needs."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

API_KEY = "0" * 40
LABELS = ("project", "entity", "displayName", "groupName", "tags", "notes", "jobType")

Json = dict[str, Any]

# The client fetches an artifact back after saving it, and insists on these fields.
SAVED_ARTIFACT: Json = {
    "id": "artifact",
    "artifactSequence": {"name": "model", "project": None},
    "artifactType": {"name": "model"},
    "state": "COMMITTED",
    "tags": [],
    "ttlIsInherited": False,
    **dict.fromkeys(["versionIndex", "ttlDurationSeconds", "size", "fileCount"], 0),
    **dict.fromkeys(["digest", "createdAt"], ""),
    **dict.fromkeys(["description", "metadata", "historyStep", "commitHash", "updatedAt"]),
}


@dataclass
class ServedRun:
    config: Json = field(default_factory=dict)  # each value is wrapped as {"value": ...}
    rows: list[Json] = field(default_factory=list)
    summary: Json = field(default_factory=dict)
    exit_code: int | None = None  # None while it runs
    labels: Json = field(
        default_factory=dict
    )  # the project, name and so on, as the client sent them

    @property
    def finished(self) -> bool:
        return self.exit_code == 0


class FakeWandb(ThreadingHTTPServer):
    """Serves inside a `with` block. Point WANDB_BASE_URL at `url`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs: dict[str, ServedRun] = {}
        self.deleted: set[str] = set()
        self.files: dict[str, bytes] = {}
        self.committed_artifacts = 0
        self.requests = 0
        self.sweep: Json | None = None
        self.trial: Json = {}  # the parameters of the one run that an agent is given
        # A request whose path holds the key gets the status; "/" matches all of them.
        self.errors: dict[str, int] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def delete(self, run_id: str) -> None:
        del self.runs[run_id]
        self.deleted.add(run_id)

    def graphql(self, operation: str, variables: Json) -> Json:
        match operation:
            case "Viewer" | "GetDefaultEntity":
                return {"viewer": {"id": "user", "entity": "team", "username": "user"}}
            case "ArtifactType":
                return {"project": None}
            case "ArtifactByID":
                return {"artifact": SAVED_ARTIFACT}
            case "RunResumeStatus":
                run = self.runs.get(variables["name"])
                return {"model": {"bucket": run and _resume_status(run)}}
            case "UpsertBucket":
                name = variables.get("name") or variables["id"]
                run = self.runs.setdefault(name, ServedRun())
                if variables.get("config"):
                    run.config = json.loads(variables["config"])
                run.labels |= {key: variables[key] for key in LABELS if variables.get(key)}
                entity = {"name": run.labels.get("entity", "team")}
                project = {"name": run.labels["project"], "entity": entity}
                return {"upsertBucket": {"bucket": {"id": name, "name": name, "project": project}}}
            case "CreateRunFiles":
                files = [self._upload_slot(name) for name in variables["files"]]
                return {"createRunFiles": {"uploadHeaders": [], "files": files}}
            case "CreateArtifact":
                artifact = {"id": "artifact", "state": "PENDING", "artifactSequence": {}}
                return {"createArtifact": {"artifact": artifact}}
            case "CreateArtifactManifest" | "UpdateArtifactManifest":
                manifest = {"id": "manifest", "file": self._upload_slot("manifest")}
                return {operation[0].lower() + operation[1:]: {"artifactManifest": manifest}}
            case "CreateArtifactFiles":
                specs = variables["input"]["artifactFiles"]
                slots = [self._upload_slot(spec["name"]) for spec in specs]
                edges = [{"node": {**slot, "artifact": {"id": "artifact"}}} for slot in slots]
                return {"createArtifactFiles": {"files": {"edges": edges}}}
            case "CommitArtifact":
                self.committed_artifacts += 1
                return {"commitArtifact": {"artifact": {"id": "artifact"}}}
            case "UpsertSweep":
                self.sweep = {"name": "sweep", "config": variables["config"]}
                return {"upsertSweep": {"sweep": self.sweep}}
            case "SweepWithRuns":
                return {"project": {"sweep": self.sweep and self.sweep | {"runs": {"edges": []}}}}
            case "CreateAgent":
                return {"createAgent": {"agent": {"id": "agent"}}}
            case "Heartbeat":
                values = {key: {"value": value} for key, value in self.trial.items()}
                run = {"type": "run", "run_id": "trial", "program": "chancezero", "args": values}
                self.trial = {}
                return {"agentHeartbeat": {"commands": json.dumps([run] if values else [])}}
        return {}

    def file_stream(self, run: ServedRun, request: Json) -> None:
        files = request.get("files", {})
        if history := files.get("wandb-history.jsonl"):
            # By offset, so that a request sent twice counts once.
            start, lines = history["offset"], history["content"]
            run.rows[start : start + len(lines)] = map(json.loads, lines)
        if summary := files.get("wandb-summary.json"):
            run.summary = json.loads(summary["content"][-1])
        run.exit_code = request.get("exitcode") if request.get("complete") else None

    def _upload_slot(self, name: str) -> Json:
        return {"name": name, "uploadUrl": f"{self.url}/storage/{name}", "uploadHeaders": []}


def _resume_status(run: ServedRun) -> Json:
    return {
        "config": json.dumps(run.config),
        "wandbConfig": json.dumps({"t": {}}),
        "summaryMetrics": json.dumps(run.summary),
        "historyLineCount": len(run.rows),
        "historyTail": json.dumps([json.dumps(row) for row in run.rows[-1:]]),
        "eventsLineCount": 0,
        "eventsTail": "[]",
        "logLineCount": 0,
    }


class _Handler(BaseHTTPRequestHandler):
    server: FakeWandb

    def do_POST(self) -> None:
        server = self.server
        server.requests += 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = next((code for part, code in server.errors.items() if part in self.path), 200)
        reply: Json = {}
        if status != 200:
            reply = {"errors": [{"message": f"status {status}"}]}
        elif self.path.startswith("/storage/"):
            server.files[self.path.removeprefix("/storage/")] = body
        elif self.path.endswith("/file_stream"):
            server.file_stream(server.runs[self.path.split("/")[-2]], json.loads(body))
        elif self.path == "/graphql":
            request = json.loads(body)
            operation = re.findall(r"(?:query|mutation) (\w+)", request["query"])[0]
            variables = request.get("variables") or {}
            if operation == "UpsertBucket" and variables.get("name") in server.deleted:
                # The status and the words of wandb.ai.
                cause = f"run {variables['name']} was previously created and deleted"
                status, reply = 409, {"errors": [{"message": f"{cause}; try a new run id"}]}
            else:
                reply = {"data": server.graphql(operation, variables)}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass
