// Skillkeep's prompt hook for OpenCode. `skillkeep connect opencode` writes this file, and `disconnect` removes it.
import { execFile } from "node:child_process";

const COMMAND = [];
const TIMEOUT_MS = 5000;

// Runs `skillkeep hook opencode`, and gives the text to add. Any failure gives none.
async function suggestion(event) {
  try {
    const printed = await new Promise((resolve) => {
      const child = execFile(COMMAND[0], COMMAND.slice(1), { timeout: TIMEOUT_MS }, (_, stdout) => resolve(stdout));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify(event));
    });
    return JSON.parse(printed).context;
  } catch {
    return "";
  }
}

export const Skillkeep = async ({ directory }) => ({
  "chat.message": async ({ sessionID }, { message, parts }) => {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
    const prompt = typed.map((part) => part.text).join("\n");
    const text = prompt && (await suggestion({ session_id: sessionID, cwd: directory, prompt }));
    if (text) {
      // Parts are kept in the order of their ids, so this one follows the last.
      const id = `${parts.at(-1).id}s`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }
  },
});
