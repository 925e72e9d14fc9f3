// Opens a store at a signal, so that several processes do it at the same moment.

import { once } from "node:events";
import { pino } from "pino";
import "../../src/store/postgres/open.js";
import { storeAt } from "../../src/store/providers.js";
import "../../src/store/sqlite/open.js";

const alive = setInterval(() => {}, 1000);
const signal = once(process, "SIGUSR2");
console.log("ready");
await signal;
const store = await storeAt(process.argv[2]!).open({ log: pino({ level: "silent" }) });
console.log(store.keyring.seal("sealed", "race"));
await store.close();
clearInterval(alive);
