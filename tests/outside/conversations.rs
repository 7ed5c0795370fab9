//! The model is tiny, so these ask only for what must hold whatever it says.

use serde_json::json;

use crate::support::*;
use crate::{LIVE_MODEL, server_counts, setting};

fn live(role: &str, url: &str) -> String {
    format!(
        "[models.{role}]\nmodel = 'live'\nbase_url = '{url}'\ntemperature = 0\nmax_output_tokens = 48"
    )
}

/// Runs the suite, and checks the role's tokens against the server's own counts.
fn run_counted(project: &Project, role: &str, url: &str) -> Ran {
    let _alone = LIVE_MODEL.lock();
    let before = server_counts(url);
    let run = project.run("--out run").exits(0);
    let (after, usage) = (server_counts(url), &run.report()["models"][role]);
    println!("{}", project.sealbench("show run --item live").exits(0).stdout);

    let count = |name: &str| usage[name].as_u64().unwrap();
    assert_eq!(
        [count("input_tokens") - count("cached_tokens"), count("output_tokens")],
        [after[0] - before[0], after[1] - before[1]]
    );
    project.sealbench("verify run").exits(0);
    run
}

#[test]
fn a_real_player_keeps_its_bounds_and_reports_an_ending() {
    let url = setting("LIVE_MODEL_URL");
    let rooms =
        ["A cell. A door leads north.", "A hall. Stairs lead up.", "A roof. You see a key."];
    let game = Mock::playing(rooms.map(Reply::text));
    // The opening makes sure of a turn, even if the player gives up at once.
    let scenario = "[scenario]\nuse = 'player'\nopening = 'look'\n\
        turns = 4\ntokens = 2000\nreply_tokens = 20\naction_chars = 40";
    let case = "[[cases]]\nid = 'live'\ngoal = 'Find the key.'";
    let project = Project::new(&[scenario, &live("player", &url), case]).against(&game);

    let run = run_counted(&project, "player", &url);

    let ending = run.column("ending").remove(0);
    assert!(["done", "turns", "tokens", "stuck", "invalid"].contains(&&*ending), "{ending}");
    let actions = game.prompts();
    assert!((1..=4).contains(&actions.len()), "{actions:?}");
    assert!(actions.iter().all(|action| action.chars().count() <= 40), "{actions:?}");
    let count = |name: &str| run.report()["models"]["player"][name].as_u64().unwrap();
    assert!((1..=3).contains(&count("calls")));
    assert!(count("output_tokens") <= 20 * count("calls"));
    assert!(count("input_tokens") + count("output_tokens") <= 2000);
}

#[test]
fn a_real_agent_s_tool_call_is_answered() {
    let url = setting("LIVE_MODEL_URL");
    let suite = "[scenario]\nuse = 'agent'\n\
        [[scenario.tools]]\nname = 'get_weather'\ndescription = 'Get the weather in a city'\n\
        parameters = { type = 'object', properties = { city = { type = 'string' } } }\n\
        result = 'sleet, 2 degrees'\n\
        [[judges]]\nuse = 'trajectory'\ncalls = ['get_weather']\n\
        [limits.episode]\ncalls = 3\n\
        [[cases]]\nid = 'live'\ninput = 'Use the get_weather tool for the city Oslo'";
    let project = Project::new(&[suite, &live("subject", &url)]);

    let run = run_counted(&project, "subject", &url);

    let records = run.events("record");
    let (call, result) = (&records[1]["message"]["tool_calls"][0], &records[2]["message"]);
    assert_eq!(
        [&result["tool_call_id"], &result["text"]],
        [&call["id"], &json!("sleet, 2 degrees")]
    );
    assert!((2..=3).contains(&run.report()["usage"]["calls"].as_u64().unwrap()));
}
