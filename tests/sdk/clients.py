"""One call through any of the vendors' SDKs. It gives the text that came, or "raises" and the status."""

import asyncio
import inspect
import io
import json
import subprocess
from pathlib import Path

import anthropic
import openai
from google import genai

from tests.harness.proxy import clean_environment

RUNTIMES = ["python", "python-async", "node"]
ASKED = [{"role": "user", "content": "hi"}]


def call_openai(action, url, timeout, asynchronous):
    client = (openai.AsyncOpenAI if asynchronous else openai.OpenAI)(base_url=url, api_key="k", timeout=timeout or 600)
    if action == "upload":
        return client, client.files.create(file=("a.txt", b"contents"), purpose="batch"), lambda file: file.id

    def said(answer):
        message = answer.choices[0].delta if action == "stream" else answer.choices[0].message
        return message.tool_calls[0].function.name if message.tool_calls else message.content

    return client, client.chat.completions.create(model="m", messages=ASKED, stream=action == "stream"), said


def call_responses(action, url, timeout, asynchronous):
    if action == "upload":
        return call_openai(action, url, timeout, asynchronous)
    client = (openai.AsyncOpenAI if asynchronous else openai.OpenAI)(base_url=url, api_key="k", timeout=timeout or 600)

    def said(answer):
        if action == "plain":
            return answer.output_text
        return answer.item.name if hasattr(answer, "item") else getattr(answer, "delta", "")

    return client, client.responses.create(model="m", input="hi", stream=action == "stream"), said


def call_anthropic(action, url, timeout, asynchronous):
    kind = anthropic.AsyncAnthropic if asynchronous else anthropic.Anthropic
    client = kind(base_url=url, api_key="k", timeout=timeout or 600)
    if action == "upload":
        return client, client.beta.files.upload(file=("a.txt", b"contents")), lambda file: file.id

    def said(answer):
        if action == "plain":
            return answer.content[0].text
        return getattr(getattr(answer, "delta", None), "text", "") or getattr(
            getattr(answer, "content_block", None), "name", ""
        )

    return client, client.messages.create(model="m", max_tokens=9, messages=ASKED, stream=action == "stream"), said


def call_gemini(action, url, timeout, asynchronous):
    owner = genai.Client(api_key="k", http_options={"base_url": url, "timeout": timeout and round(timeout * 1000)})
    client = owner.aio if asynchronous else owner
    client.owner = owner  # which closes its connections when it is collected
    if action == "upload":
        return (
            client,
            client.files.upload(file=io.BytesIO(b"contents"), config={"mime_type": "text/plain"}),
            lambda file: file.name,
        )

    def said(answer):
        return answer.function_calls[0].name if answer.function_calls else answer.text

    generate = client.models.generate_content_stream if action == "stream" else client.models.generate_content
    return client, generate(model="m", contents="hi"), said


CALLS = {"openai": call_openai, "responses": call_responses, "anthropic": call_anthropic, "gemini": call_gemini}


def run_sync(api, action, url, timeout):
    client, answer, said = CALLS[api](action, url, timeout, False)
    with client:
        return "".join(said(part) or "" for part in (answer if action == "stream" else [answer]))


async def run_async(api, action, url, timeout):
    client, pending, said = CALLS[api](action, url, timeout, True)
    async with client:
        answer = await pending if inspect.isawaitable(pending) else pending
        return "".join([said(part) or "" async for part in answer]) if action == "stream" else said(answer)


def call(runtime, api, action, url, timeout=None, patience=60):
    """`timeout` is in seconds, and each SDK gets it in its own unit."""
    if runtime == "node":
        command = ["node", Path(__file__).with_name("client.js"), json.dumps([api, action, url, timeout])]
        try:
            return subprocess.check_output(command, env=clean_environment(), text=True, timeout=patience).strip()
        except subprocess.TimeoutExpired:
            return "still waiting"
    try:
        job = (api, action, url, timeout)
        return run_sync(*job) if runtime == "python" else asyncio.run(run_async(*job))
    except (openai.APIError, anthropic.APIError, genai.errors.APIError) as error:
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        return f"raises {status}" if isinstance(status, int) and status >= 400 else "raises"
    except Exception as error:
        return f"raises {type(error).__name__}"  # not one of the SDK's own
