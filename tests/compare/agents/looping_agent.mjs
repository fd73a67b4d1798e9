// An agent of OpenAI's Agents SDK that uses its tool for as long as its model asks it to.

import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { z } from "zod";

setTracingDisabled(true);
const again = tool({ name: "again", description: "Go on", parameters: z.object({}), execute: () => "done" });
await run(new Agent({ name: "looping", model: "m", tools: [again] }), "hi", { maxTurns: 1000, stream: false });
