// How an agent that runs on Node.js or Bun reaches the background process.

import { execFile } from "node:child_process";
import { request as httpRequest } from "node:http";

function nodeIo(tell) {
  return {
    tell,
    variable: (name) => process.env[name],
    start: ([program, ...args], env) =>
      new Promise((resolve, reject) => {
        const options = { env: { ...process.env, ...env }, timeout: LONG_WAIT_MS };
        execFile(program, args, options, (error, stdout, stderr) =>
          error
            ? reject(new Error(stderr.trim() || `${program} cannot be run; run pith install again`))
            : resolve(stdout),
        );
      }),
    post: (socketPath, route, body, ms) =>
      new Promise((resolve, reject) => {
        const headers = { "content-length": Buffer.byteLength(body) };
        const sent = httpRequest({ socketPath, path: `/${route}`, method: "POST", headers, agent: false }, (reply) => {
          const pieces = [];
          reply.on("data", (piece) => pieces.push(piece)).on("error", reject);
          reply.on("end", () => {
            clearTimeout(timer);
            resolve(Buffer.concat(pieces).toString());
          });
        });
        const timer = setTimeout(() => {
          reject(new Error(`no answer within ${ms} ms`));
          sent.destroy();
        }, ms);
        sent.on("error", (error) => {
          clearTimeout(timer);
          reject(error);
        });
        sent.end(body);
      }),
  };
}
