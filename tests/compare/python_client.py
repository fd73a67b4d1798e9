"""One call through a Python library. Prints the text that came, or "raises". Each imports only its own library."""

import json
import sys

library, action, url, timeout, prompt_bytes = json.loads(sys.argv[1])
prompt, streams = "x" * prompt_bytes, action == "stream"
asked = [{"role": "user", "content": prompt}]


def chat_text(answer) -> str:
    return (
        "".join(part.choices[0].delta.content or "" for part in answer)
        if streams
        else answer.choices[0].message.content
    )


def call_openai() -> str:
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="k", timeout=timeout or 600)
    return chat_text(client.chat.completions.create(model="m", messages=asked, stream=streams))


def call_azure() -> str:
    from openai import AzureOpenAI

    client = AzureOpenAI(azure_endpoint=url, api_key="k", api_version="2024-10-21", timeout=timeout or 600)
    return chat_text(client.chat.completions.create(model="m", messages=asked, stream=streams))


def claude_text(kind: str, **options: str) -> str:
    import anthropic

    client = getattr(anthropic, kind)(base_url=url, timeout=timeout or 600, **options)
    answer = client.messages.create(model="m", max_tokens=9, messages=asked, stream=streams)
    return (
        "".join(part.delta.text for part in answer if part.type == "content_block_delta")
        if streams
        else answer.content[0].text
    )


def call_anthropic() -> str:
    return claude_text("Anthropic", api_key="k")


def call_anthropic_bedrock() -> str:
    return claude_text("AnthropicBedrock")


def call_anthropic_vertex() -> str:
    return claude_text("AnthropicVertex", project_id="p", region="us-east5", access_token="k")


def gemini_text(**options) -> str:
    from google import genai

    with genai.Client(http_options={"base_url": url, "timeout": timeout and timeout * 1000}, **options) as client:
        if streams:
            return "".join(
                part.text or "" for part in client.models.generate_content_stream(model="m", contents=prompt)
            )
        return client.models.generate_content(model="m", contents=prompt).text


def call_gemini() -> str:
    return gemini_text(api_key="k")


def call_gemini_vertex() -> str:
    from google.oauth2.credentials import Credentials

    return gemini_text(vertexai=True, project="p", location="us-central1", credentials=Credentials("k"))


def call_litellm() -> str:
    import litellm

    litellm.suppress_debug_info = True
    return chat_text(
        litellm.completion(
            "openai/m", asked, api_base=url, api_key="k", stream=streams, timeout=timeout or 600, num_retries=3
        )
    )


def call_boto3() -> str:
    import boto3
    from botocore.config import Config

    client = boto3.client("bedrock-runtime", endpoint_url=url, config=Config(read_timeout=timeout or 60))
    request = {"modelId": "us.m:0", "messages": [{"role": "user", "content": [{"text": prompt}]}]}
    if not streams:
        return client.converse(**request)["output"]["message"]["content"][0]["text"]
    events = client.converse_stream(**request)["stream"]
    return "".join(each["contentBlockDelta"]["delta"]["text"] for each in events if "contentBlockDelta" in each)


try:
    print(globals()[f"call_{library}"]())
except Exception as error:
    sys.exit(f"raises {error!r}")
