//! The screen's track: `item_completed` in paginated rollouts, and an event of its own for each thing in legacy ones.

use super::run::Run;
use super::{Layout, Rollout, keep, status_line};
use crate::api::field_text;
use crate::harness::servers;
use crate::session::{Answer, Builder, Draft, Kind, Marks, Part, Screen, ThreadId};
use crate::text::json::Json;

impl Rollout {
    pub(super) fn event(&mut self, event: Json, out: &mut Builder) {
        let kind = event.get("type").word();
        let id = event.get("call_id");
        match kind {
            "item_completed" => self.completed(event.get("item"), out),
            "user_message" => self.messages.draw(Kind::Prompt, event.get("message"), out),
            "agent_message" => self.messages.draw(Kind::Reply, event.get("message"), out),
            "agent_reasoning" | "agent_reasoning_raw_content" => {
                self.messages.draw(Kind::Thinking, event.get("text"), out);
            }
            "exec_command_end" => self.command(id, event, out),
            "patch_apply_end" => self.ran(id, Run::patch(event), out),
            "mcp_tool_call_end" => self.ran(id, Run::mcp(event), out),
            "thread_rolled_back" => self.roll_back(event, out),
            "context_compacted" => announce(kind, "Context compacted", event, out),
            "entered_review_mode" | "exited_review_mode" => _ = out.add(status_line(kind, event, out)),
            "warning" | "stream_error" => _ = out.add(status_line(kind, event.get("message"), out)),
            "error" => self.fail(event.get("message"), out),
            "turn_aborted" => {
                if event.get("reason").word() == "interrupted" {
                    self.calls.open.mark_open(Marks::USER_INTERRUPT, out);
                }
                self.abort_turn(Answer::Aborted, out);
                self.messages.flush(out);
                match self.origin.is_briefing() {
                    true => keep(kind, event, out),
                    false => announce(kind, "Conversation interrupted", event, out),
                }
            }
            "task_complete" | "turn_complete" if event.get("error").exists() => {
                self.messages.flush(out);
                self.fail(event.get("error").get("message"), out);
            }
            _ => self.undrawn_event(kind, event, out),
        }
    }

    fn undrawn_event(&mut self, kind: &str, event: Json, out: &mut Builder) {
        match kind {
            "task_complete" | "turn_complete" => {
                self.messages.flush(out);
                self.requests.set_idle();
                out.finish_request();
                out.add(Draft::bookkeeping(kind, event).mark(Marks::TURN_END));
                return;
            }
            "mcp_startup_update" => {
                let status = event.get("status");
                let state = servers::state(event.get("server"), status.get("state").word(), status.get("error"));
                state.into_iter().for_each(|draft| _ = out.add(draft));
            }
            "mcp_startup_complete" => {
                let failed = event.get("failed").elements();
                let states = failed.filter_map(|it| servers::state(it.get("server"), "failed", it.get("error")));
                states.for_each(|draft| _ = out.add(draft));
            }
            "task_started" | "turn_started" => {
                self.logs_turns = true;
                self.abandon_calls(out);
                self.requests.set_idle();
            }
            "token_count" => self.requests.count_tokens(event.get("info"), out),
            "thread_settings_applied" => self.requests.use_model(event.get("thread_settings").get("model"), out),
            "thread_name_updated" if out.thread == ThreadId::MAIN => {
                out.about().title = field_text(event.get("thread_name"))
            }
            "collab_agent_spawn_end" => {
                self.spawned(event.get("new_thread_id"), event.get("call_id"), Json::ABSENT, out)
            }
            _ if is_bookkeeping(kind) => {}
            _ => {
                out.unknown(kind, event);
                return;
            }
        }
        keep(kind, event, out);
    }

    fn completed(&mut self, item: Json, out: &mut Builder) {
        let kind = item.get("type").word();
        let id = item.get("id");
        // Legacy rollouts have this event for plans alone, so any other tells the layout where a header was lost.
        if kind == "UserMessage" {
            self.layout = Layout::Paginated;
        }
        match kind {
            "UserMessage" => self.messages.draw(Kind::Prompt, item.get("content"), out),
            "AgentMessage" => self.messages.draw(Kind::Reply, item.get("content"), out),
            "Plan" => self.messages.draw(Kind::Reply, item.get("text"), out),
            "Reasoning" => self.messages.draw(Kind::Thinking, item.get("summary_text"), out),
            "CommandExecution" => self.command(id, item, out),
            "FileChange" => self.ran(id, Run::patch(item), out),
            "McpToolCall" => self.ran(id, Run::mcp(item), out),
            "HookPrompt" => {
                if self.messages.draw_hook_prompt(item.get("fragments"), out).is_none() {
                    out.add(status_line(kind, item.get("fragments"), out));
                }
            }
            "ContextCompaction" => announce(kind, "Context compacted", item, out),
            "SubAgentActivity" | "CollabAgentToolCall" => self.agent_activity(item, out),
            "WebSearch" | "ImageView" | "ImageGeneration" | "Extension" | "DynamicToolCall" | "Sleep"
            | "EnteredReviewMode" | "ExitedReviewMode" => {
                let draft = status_line(kind, item, out).screen(Screen::Unknown);
                out.add(draft.because("An event, so never sent. How much of it Codex draws is not known."));
            }
            _ => _ = out.unknown(kind, item),
        }
    }

    fn command(&mut self, id: Json, event: Json, out: &mut Builder) {
        match event.get("source").word() {
            "user_shell" => self.messages.draw_user_command(Run::command(event), out),
            _ => self.ran(id, Run::command(event), out),
        }
    }

    fn fail(&mut self, message: Json, out: &mut Builder) {
        let number = self.abort_turn(Answer::Failed, out);
        let draft = status_line("error", message, out).unmark(Marks::ROUTINE).mark(Marks::ABORTED).answers(number);
        out.add(draft.because("Codex shows why a request failed, and never sends it."));
    }
}

/// An event that the screen draws in words of its own.
fn announce(kind: &str, words: &'static str, event: Json, out: &mut Builder) {
    out.add(status_line(kind, event, out).with(Part::Screen, words));
}

/// Events that repeat what another record says, or say nothing about either side.
fn is_bookkeeping(kind: &str) -> bool {
    let known = [
        "item_started",
        "web_search_end",
        "image_generation_end",
        "view_image_tool_call",
        "dynamic_tool_call_request",
        "dynamic_tool_call_response",
        "guardian_assessment",
        "thread_name_updated",
        "thread_goal_updated",
        "undo_completed",
        "turn_diff",
        "plan_update",
        "session_configured",
    ];
    known.contains(&kind) || kind.starts_with("collab_") || kind.ends_with("_begin")
}
