//! A program's traces are pointed at the receiver through OpenTelemetry's standard variables.

use anyhow::Result;

use super::{Conventions, Launch, Variables};

/// Each variable, and the path that it adds to the receiver's URL.
const ENDPOINTS: [(&str, &str); 3] = [
    ("OTEL_EXPORTER_OTLP_ENDPOINT", ""),
    ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "/v1/traces"),
    ("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "/v1/logs"),
];
const PROTOCOLS: [&str; 3] =
    ["OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL"];
const PROTOCOL: &str = "http/protobuf";

/// For variables that the user has not set. Content capture is not among them: it would reach other exporters too.
const DEFAULTS: [(&str, &str); 5] = [
    ("OTEL_TRACES_EXPORTER", "otlp"),
    ("OTEL_LOGS_EXPORTER", "otlp"),
    // In milliseconds, in place of five seconds. A request's log records should come before its span.
    ("OTEL_BSP_SCHEDULE_DELAY", "300"),
    ("OTEL_BLRP_SCHEDULE_DELAY", "100"),
    // Numbered messages pass the usual 128 attributes within a few turns.
    ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "100000"),
];

impl Launch {
    /// Returns the variables that do so.
    pub fn export_to(&mut self, url: &str) -> Vec<(&'static str, String)> {
        // An endpoint can hold a key, so its value is not repeated.
        let replaced: Vec<&str> =
            ENDPOINTS.iter().map(|&(name, _)| name).filter(|name| self.var(name).is_some()).collect();
        if !replaced.is_empty() {
            self.warnings.say(format!(
                "the receiver takes the place of {}; nothing is forwarded, so that endpoint gets nothing from this run",
                replaced.join(" and ")
            ));
        }
        if self.var("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            self.warnings.say("OTEL_SDK_DISABLED is true, so the program will make no traces");
        }
        if self.var("OTEL_TRACES_EXPORTER").is_some_and(|exporters| !exporters.contains("otlp")) {
            self.warnings.say("OTEL_TRACES_EXPORTER does not list otlp, so the program may send no traces");
        }
        let endpoints = ENDPOINTS.map(|(name, path)| (name, format!("{url}{path}")));
        let protocols = PROTOCOLS.map(|name| (name, PROTOCOL));
        let defaults = DEFAULTS.into_iter().filter(|(name, _)| self.var(name).is_none());
        let others = protocols.into_iter().chain(defaults).map(|(name, value)| (name, value.to_owned()));
        let variables: Vec<_> = endpoints.into_iter().chain(others).collect();
        self.changed.extend(variables.iter().cloned());
        variables
    }

    /// Keeps the exports away from the program's HTTP proxy.
    pub fn exempt_loopback(&mut self) -> Result<()> {
        self.changed.extend(Conventions::USUAL.exempting_loopback(&Variables::of_environment(self))?);
        Ok(())
    }
}
