// Anthropic's own tool runner, streamed. Prints the last turn's text.
import { readFileSync } from "node:fs";
import { Anthropic } from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

const [baseURL, model] = process.argv.slice(2);
const read = betaTool({
  name: "Read",
  description: "Reads a file",
  inputSchema: { type: "object", properties: { file_path: { type: "string" } } },
  run: (input) => readFileSync(input.file_path, "utf8"),
});
const messages = [{ role: "user", content: "hi" }];
const client = new Anthropic({ baseURL, apiKey: "k" });
// By default it keeps the conversation in a thread at Anthropic, which no other account could continue.
const request = { model, max_tokens: 9, messages, tools: [read], stream: true, thread: false };
const last = await client.beta.messages.toolRunner(request);
console.log(last.content[0].text);
