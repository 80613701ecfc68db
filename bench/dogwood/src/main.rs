//! Prints the nanoseconds that one durable decision takes in Dogwood's local engine.
//!
//! Usage: beside-dogwood STORE RULES DECISIONS
//!
//! The rules and the calls are those of `besideDogwood` in ../../limits.go. Only requests are submitted, so the engine syncs
//! once for a call and is spared its response.

use dogwood_language::{Event, EventBuilder, Value};
use dogwood_local_engine::{DurableTemporalEngine, Outcome};
use std::{env, error::Error, time::Instant};

const SCHEMA: &str = r#"
namespace Desk {
  entity Agent;
  entity Shop;
  action "refund" appliesTo {
    principal: [Agent], resource: [Shop], context: { input: { customer: String, amount: Long } }
  };
}"#;

const CUSTOMERS: usize = 100;
const SNAPSHOT_INTERVAL: u64 = 1000;

/// Half the rules cap a customer's count, and half a customer's total. Each has a window of its own.
fn rule(number: usize) -> String {
    let minutes = 60 + number;
    let earlier = |more: &str| {
        let call = format!(r#"Desk::Action::"refund"::request{{ input.customer: context.input.customer{more} }}"#);
        format!("(formerly within {minutes}m ({call} && tp(t)))")
    };
    let figure = if number % 2 == 0 {
        format!("count for (t: Timepoint). where {}", earlier(""))
    } else {
        format!("sum a for (a: Long), (t: Timepoint). where {}", earlier(", input.amount: a"))
    };
    let guard = format!("exists (n: Long). (({figure}) == n && n > 1000000)");
    format!(r#"forbid (principal, action == Desk::Action::"refund", resource) when temporal {{ {guard} }};"#)
}

fn refund(number: usize) -> EventBuilder {
    let customer = Value::String(format!("C-{}", number % CUSTOMERS));
    Event::builder("Desk::Action::refund", "request")
        .principal(r#"Desk::Agent::"desk""#)
        .resource(r#"Desk::Shop::"shop""#)
        .field("input", "customer", customer.clone())
        .field("input", "amount", Value::Int(40))
        .request_context("input", "customer", customer)
        .request_context("input", "amount", Value::Int(40))
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = env::args().collect();
    let [_, store, rules, decisions] = &args[..] else {
        return Err("give STORE RULES DECISIONS".into());
    };
    let (rules, decisions): (usize, usize) = (rules.parse()?, decisions.parse()?);
    let forbids: Vec<String> = (0..rules).map(rule).collect();
    let policy = format!("permit (principal, action, resource);\n{}", forbids.join("\n"));

    let mut engine = DurableTemporalEngine::open(store, SNAPSHOT_INTERVAL).map_err(|e| format!("{e:?}"))?;
    engine.install(&policy, SCHEMA, None, None).map_err(|e| format!("{e:?}"))?;
    let start = Instant::now();
    for number in 0..decisions {
        match engine.submit(refund(number)).map_err(|e| format!("{e:?}"))?.outcome {
            Outcome::Decision(verdict) if verdict.allowed() => {}
            _ => return Err(format!("refund {number} was not allowed").into()),
        }
    }
    println!("{}", start.elapsed().as_nanos() / decisions as u128);
    Ok(())
}
