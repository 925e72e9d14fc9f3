export { type ConsoleOptions, type OpenConsole, openConsole } from "../console/console.js";
