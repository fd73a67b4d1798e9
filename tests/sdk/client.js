// One call through a Node SDK. Prints the text that came, or "raises" and the status.
const [api, action, baseURL, seconds, promptBytes = 2] = JSON.parse(process.argv[2]);
const timeout = seconds ? Math.round(seconds * 1000) : undefined;
const options = timeout ? { timeout } : {};
const stream = action === "stream";
const prompt = "x".repeat(promptBytes);
const messages = [{ role: "user", content: prompt }];
const file = new File(["contents"], "a.txt", { type: "text/plain" });
let OwnError;

async function openai() {
  const { OpenAI } = await import("openai");
  OwnError = OpenAI.APIError;
  const client = new OpenAI({ baseURL, apiKey: "k" });
  if (action === "upload") return [client.files.create({ file, purpose: "batch" }, options), (made) => made.id];
  if (api === "responses") {
    const said = (part) => part.output_text ?? part.item?.name ?? part.delta;
    return [client.responses.create({ model: "m", input: "hi", stream }, options), said];
  }
  const said = ({ choices: [{ delta, message = delta }] }) => message.tool_calls?.[0].function.name ?? message.content;
  return [client.chat.completions.create({ model: "m", messages, stream }, options), said];
}

async function anthropic() {
  const { Anthropic } = await import("@anthropic-ai/sdk");
  OwnError = Anthropic.APIError;
  const client = new Anthropic({ baseURL, apiKey: "k", ...options });
  if (action === "upload") return [client.beta.files.upload({ file }), (made) => made.id];
  const said = (part) => part.content?.[0].text ?? part.delta?.text ?? part.content_block?.name;
  return [client.messages.create({ model: "m", max_tokens: 9, messages, stream }), said];
}

async function gemini() {
  const { GoogleGenAI, ApiError } = await import("@google/genai");
  OwnError = ApiError;
  const client = new GoogleGenAI({ apiKey: "k", httpOptions: { baseUrl: baseURL, ...options } });
  if (action === "upload") return [client.files.upload({ file }), (made) => made.name];
  const request = { model: "m", contents: prompt };
  const answer = stream ? client.models.generateContentStream(request) : client.models.generateContent(request);
  return [answer, (part) => part.functionCalls?.[0].name ?? part.text];
}

async function vercel() {
  const { generateText, streamText, AISDKError } = await import("ai");
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  OwnError = AISDKError;
  const request = { model: createAnthropic({ baseURL: `${baseURL}/v1`, apiKey: "k" })("m"), prompt, timeout };
  if (!stream) return [generateText(request), (answer) => answer.text];
  const said = (part) => {
    if (part.type === "error") throw part.error;
    return part.text;
  };
  return [streamText({ ...request, onError() {} }).fullStream, said];
}

async function langchain() {
  const { ChatOpenAI } = await import("@langchain/openai");
  OwnError = Error;
  const model = new ChatOpenAI({ model: "m", apiKey: "k", configuration: { baseURL }, ...options });
  return [stream ? model.stream(prompt) : model.invoke(prompt), (part) => part.content];
}

async function aws() {
  const { BedrockRuntime, BedrockRuntimeServiceException } = await import("@aws-sdk/client-bedrock-runtime");
  OwnError = BedrockRuntimeServiceException;
  const client = new BedrockRuntime({ endpoint: baseURL, ...(timeout && { requestHandler: { requestTimeout: timeout } }) });
  const request = { modelId: "us.m:0", messages: [{ role: "user", content: [{ text: prompt }] }] };
  if (!stream) return [client.converse(request), (answer) => answer.output.message.content[0].text];
  return [client.converseStream(request).then((answer) => answer.stream), (part) => part.contentBlockDelta?.delta.text];
}

try {
  const [answer, said] = await { openai, responses: openai, anthropic, gemini, vercel, langchain, aws }[api]();
  let text = "";
  for await (const part of stream ? await answer : [answer]) text += said(part) ?? "";
  console.log(text);
} catch (error) {
  console.log("raises", error instanceof OwnError ? (error.status ?? "") : error.name);
}
process.exit(0);
