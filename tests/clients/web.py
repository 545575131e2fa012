"""Plain HTTP, and stand-ins for DynamoDB and for the OpenAI and Anthropic APIs."""

import json
import time
from http.server import BaseHTTPRequestHandler
from typing import Any

from network import listen

Json = dict[str, Any]

STATUSES = {"business error": 404, "throttled": 429, "unavailable": 503}
DYNAMODB_ERRORS = {
    "business error": (400, "ResourceNotFoundException"),
    "throttled": (400, "ProvisionedThroughputExceededException"),
    "unavailable": (500, "InternalServerError"),
}
MODEL_ERRORS = {404: "not_found_error", 429: "rate_limit_error", 503: "overloaded_error"}

COMPLETION = {"id": "1", "created": 1, "model": "m"}
MESSAGE = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_sequence": None}
USAGE = {"input_tokens": 1, "output_tokens": 1}
REPLIES: dict[str, Json] = {
    "http": {"word": "tea"},
    "aws": {"Item": {"id": {"S": "1"}}},
    "openai": {
        **COMPLETION,
        "object": "chat.completion",
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": "tea"},
                "finish_reason": "stop",
            }
        ],
    },
    "anthropic": {
        **MESSAGE,
        "content": [{"type": "text", "text": "tea"}],
        "stop_reason": "end_turn",
        "usage": USAGE,
    },
}
EVENTS: dict[str, list[Json]] = {
    "openai": [
        {**COMPLETION, "object": "chat.completion.chunk", "choices": [{"index": 0, **choice}]}
        for choice in (
            {"delta": {"role": "assistant", "content": "tea"}, "finish_reason": None},
            {"delta": {}, "finish_reason": "stop"},
        )
    ],
    "anthropic": [
        {
            "type": "message_start",
            "message": {**MESSAGE, "content": [], "stop_reason": None, "usage": USAGE},
        },
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "tea"}},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 1},
        },
        {"type": "message_stop"},
    ],
}


def model_error(status: int) -> Json:
    return {"type": "error", "error": {"type": MODEL_ERRORS[status], "message": "as asked"}}


def reply(protocol: str, situation: str) -> tuple[int, Json]:
    if situation not in STATUSES:
        return 200, REPLIES[protocol]
    if protocol == "aws":
        status, code = DYNAMODB_ERRORS[situation]
        return status, {"__type": f"com.amazonaws.dynamodb.v20120810#{code}", "message": "as asked"}
    return STATUSES[situation], model_error(STATUSES[situation])


def events(protocol: str, situation: str) -> list[str]:
    sent = EVENTS[protocol] if situation == "healthy" else EVENTS[protocol][:1]
    if situation == "error event":
        sent = [*sent, model_error(503)]
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in sent]
    lines = [
        f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, sent, strict=True)
    ]
    return [*lines, "data: [DONE]\n\n"] if (protocol, situation) == ("openai", "healthy") else lines


def serve(protocol: str, situation: str) -> int:
    is_cut = situation == "cut off midway"

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = reply(protocol, situation)
            self.send_response(status)
            if status == 200 and protocol in EVENTS and json.loads(request).get("stream"):
                self.send_events()
            else:
                self.send_whole(json.dumps(body).encode())
            if is_cut:
                # Some clients drop what they have not yet read when the connection ends.
                time.sleep(0.05)
                self.close_connection = True

        do_POST = do_GET

        def send_whole(self, body: bytes) -> None:
            kind = "application/x-amz-json-1.0" if protocol == "aws" else "application/json"
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

        def send_events(self) -> None:
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in events(protocol, situation) + ([] if is_cut else [""]):
                self.wfile.write(f"{len(chunk):x}\r\n{chunk}\r\n".encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    return listen(Handler)
