import { afterAll } from "vitest";
import { startPostgres } from "../support/postgres.js";
import { failuresSuite } from "../support/failures-suite.js";
import { fleetSuite } from "../support/fleet-suite.js";
import { stateSuite } from "../support/state-suite.js";
import { storeSuite } from "../support/store-suite.js";

const postgres = await startPostgres();
afterAll(() => postgres.stop());

storeSuite(postgres.createStore, postgres.createDatabase);
stateSuite(postgres.createStore);
failuresSuite(postgres.createStore);
fleetSuite(postgres.createStore);
