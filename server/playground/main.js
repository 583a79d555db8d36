// Starts the page. Each view watches the state, and turns what the user does into changes of it.

import { monitor } from "./monitor.js";
import "./view-charts.js";
import "./view-code.js";
import "./view-jobs.js";
import "./view-options.js";
import "./view-reading.js";
import "./view-recordings.js";
import "./view-request.js";
import "./view-result.js";
import "./view-status.js";
import "./view-voices.js";

monitor();
