export { CloudSqlApp, type CloudSqlAppArgs } from "./app.js";
export { jobWithProxy, withProxy, type PodParts, type ProxyOptions } from "./pod.js";
