// Serves on a free loopback port, prints the address, and exits when standard input closes.
import { once } from "node:events";
import { createServer } from "node:http";

export async function serve(handlerFor) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = `http://127.0.0.1:${server.address().port}`;
  server.on("request", handlerFor(address));
  console.log(address);
  process.stdin.on("end", () => process.exit()).resume();
}
