//! Context by request, as inline SVG. Positions across are percentages, so it fits any width with its text unscaled.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::analysis::compactions::exits;
use crate::analysis::growth::{SHARES, Size, growth};
use crate::report::Postmortem;
use crate::rules::Level;
use crate::session::{ItemId, Share, ThreadId};
use crate::text::brief::thousands;

const MAX_BARS: usize = 120;
/// Few bars are drawn no wider than this many would be.
const MIN_SLOTS: usize = 8;
const MAX_LABELS: usize = 8;
/// The top and the foot of the plot, in pixels.
const PLOT_TOP: f64 = 26.0;
const PLOT_BOTTOM: f64 = 166.0;

struct Plot {
    /// How many requests share a bar, which is that of the largest.
    stride: usize,
    bars: Vec<Size>,
    /// The tokens between two grid lines, and how many such steps there are.
    step: u32,
    steps: u32,
}

impl Plot {
    fn new(sizes: &[Size]) -> Option<Self> {
        let peak = sizes.iter().map(Size::height).max().filter(|&peak| peak > 0)?;
        let stride = sizes.len().div_ceil(MAX_BARS);
        let bars = sizes.chunks(stride).filter_map(|sizes| sizes.iter().copied().max_by_key(Size::height)).collect();
        let mut round = (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u32.pow(power)));
        let step = round.find(|&step| peak.div_ceil(step) <= 5).unwrap_or(peak);
        Some(Self { stride, bars, step, steps: peak.div_ceil(step) })
    }

    /// The position of a point that lies so many bars from the left.
    fn x(&self, bars: f64) -> String {
        format!("{:.3}%", 100.0 * bars / self.bars.len().max(MIN_SLOTS) as f64)
    }

    fn middle(&self, bar: usize) -> String {
        self.x(bar as f64 + 0.5)
    }

    fn y(&self, tokens: u32) -> f64 {
        let exact =
            PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * f64::from(tokens) / (f64::from(self.step) * f64::from(self.steps));
        (exact * 10.0).round() / 10.0
    }

    fn bar_of(&self, request: u32) -> Option<usize> {
        Some((request as usize).checked_sub(1)? / self.stride).filter(|&bar| bar < self.bars.len())
    }

    /// The edge between bars that has on its left a bar which stands for an earlier request.
    fn edge_before(&self, request: u32) -> Option<usize> {
        self.bar_of(request).map(|bar| bar + usize::from(self.bars[bar].request < request))
    }

    fn axes(&self) -> Markup {
        html! {
            @for tokens in (0..=self.steps).map(|line| line.saturating_mul(self.step)) {
                line.grid x1="0" x2="100%" y1=(self.y(tokens)) y2=(self.y(tokens)) {}
                text x="-8" y=(self.y(tokens)) dy="4" text-anchor="end" { (thousands(tokens).replace(".0k", "k")) }
            }
            @for bar in (0..self.bars.len()).step_by(self.bars.len().div_ceil(MAX_LABELS)) {
                text x=(self.middle(bar)) y=(PLOT_BOTTOM + 18.0) text-anchor="middle" { (bar * self.stride + 1) }
            }
        }
    }

    fn bar(&self, at: usize, size: &Size) -> Markup {
        let mut sum = 0_u32;
        html! {
            g {
                title {
                    "Request " (size.request) ": about " (thousands(size.total())) " tokens"
                    @if size.reported > 0 { ", " (thousands(size.reported)) " by the provider's count" }
                }
                @for (share, tokens) in SHARES.into_iter().zip(size.estimated).filter(|&(_, tokens)| tokens > 0) {
                    @let (foot, top) = (self.y(sum), { sum = sum.saturating_add(tokens); self.y(sum) });
                    @let height = format!("{:.1}", (foot - top).max(1.0));
                    rect.(share.into_str()) x=(self.x(at as f64 + 0.12)) width=(self.x(0.76)) y=(top) height=(height) {}
                }
            }
        }
    }

    fn reported(&self) -> Markup {
        let points = self.bars.iter().enumerate().filter(|(_, size)| size.reported > 0);
        let points: Vec<(String, f64)> = points.map(|(at, size)| (self.middle(at), self.y(size.reported))).collect();
        html! {
            @for (from, to) in points.iter().zip(points.iter().skip(1)) {
                line.reported x1=(from.0) y1=(from.1) x2=(to.0) y2=(to.1) {}
            }
            @if points.len() <= MAX_BARS / 4 { @for (x, y) in &points { circle.reported cx=(x) cy=(y) r="3" {} } }
        }
    }
}

pub fn render(report: &Postmortem, thread: ThreadId) -> Option<Markup> {
    let session = report.session;
    let plot = Plot::new(&growth(session, thread))?;
    let mut compactions: Vec<usize> =
        exits(session, thread).iter().filter_map(|exit| plot.edge_before(exit.request)).collect();
    compactions.dedup();
    let errors = errors(report, thread, &plot);
    Some(html! {
        figure.card {
            svg height=(PLOT_BOTTOM + 26.0) role="img" aria-label="Tokens in the context of each request" {
                (plot.axes())
                @for (at, size) in plot.bars.iter().enumerate() { (plot.bar(at, size)) }
                @for x in compactions.iter().map(|&bar| plot.x(bar as f64)) {
                    line.compaction x1=(x) x2=(x) y1=(PLOT_TOP) y2=(PLOT_BOTTOM) {}
                }
                (plot.reported())
                @for (&bar, rule) in &errors {
                    @let y = plot.y(plot.bars[bar].height()) - 9.0;
                    text.fault x=(plot.middle(bar)) y=(y) text-anchor="middle" { title { (rule) } "✗" }
                }
            }
            figcaption {
                (key(&plot, !compactions.is_empty(), !errors.is_empty()))
                p.muted {
                    "Tokens by request. Bars are estimates from the size of the text that the inputs hold."
                    @if plot.stride > 1 { " Each stands for the largest of " (plot.stride) " requests." }
                }
            }
        }
    })
}

/// Names only what the chart holds.
fn key(plot: &Plot, has_compactions: bool, has_errors: bool) -> Markup {
    let is_drawn = |&share: &Share| plot.bars.iter().any(|size| size.estimated[share as usize] > 0);
    let has_counts = plot.bars.iter().any(|size| size.reported > 0);
    html! {
        p.key {
            @for share in SHARES.into_iter().filter(is_drawn) { span { i.swatch.(share.into_str()) {} (share.into_str()) } }
            @if has_counts { span { i.swatch.reported {} "the provider's count" } }
            @if has_compactions { span { i.swatch.compaction {} "compaction" } }
            @if has_errors { span { b.toned.error { "✗ " } "error" } }
        }
    }
}

/// The bars of the requests that wrote an error's subject or came next after it, each with a rule's name.
fn errors(report: &Postmortem, thread: ThreadId, plot: &Plot) -> BTreeMap<usize, &'static str> {
    let session = report.session;
    let errors =
        report.findings.causes.iter().filter(|cause| cause.level == Level::Error).flat_map(|cause| cause.occurrences());
    let bar = |id: ItemId| plot.bar_of(session[id].request().unwrap_or_else(|| session[thread].request_after(id)));
    let own = errors.filter(|finding| session[finding.subject()].thread == thread);
    own.filter_map(|finding| Some((bar(finding.subject())?, finding.rule.name))).collect()
}
