#pragma once

#include <string_view>

namespace innet::detail::html {

inline constexpr std::string_view style = R"css(
:root { color-scheme: light dark; --page: #f5f6f8; --panel: #fff; --ink: #1b2230; --soft: #5c6678;
  --line: #dfe3ea; --rule: #98a1b2; --blue: 37 99 220; --violet: 146 62 200; --green: 16 128 74;
  --amber: 168 98 0; --red: 204 42 42; --error: 240 110 30 }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --panel: #1a202a; --ink: #e6eaf1; --soft: #9aa5b8; --line: #2d3543;
    --rule: #5f6b80; --blue: 96 156 255; --violet: 204 146 255; --green: 78 204 138;
    --amber: 240 180 70; --red: 255 120 112; --error: 240 120 40 } }
* { box-sizing: border-box; print-color-adjust: exact }
body { margin: 0 auto; padding: 24px clamp(10px, 2.5vw, 28px); max-width: 1360px;
  font: 14px/1.45 Inter, system-ui, sans-serif; background: var(--page); color: var(--ink) }
h1, h2, h3, h4, p, ul, ol { margin: 0; padding: 0 }
h1, h2, p, .phrases { overflow-wrap: anywhere }
h1 { font-size: 24px; letter-spacing: -.01em }
h2, summary { font-size: 16px; font-weight: 600 }
h2, details[open] summary { margin-bottom: 12px }
summary { cursor: pointer }
b { font-weight: 600 }
li { list-style: none }
small, p, footer { color: var(--soft); font-weight: 400 }
h2 small, summary small { font-size: 13px; margin-left: 6px }
section, details, .card { background: var(--panel); border: 1px solid var(--line);
  border-radius: 10px; padding: 14px clamp(10px, 2vw, 18px) }
section, details, .cards, footer { margin-top: 14px }
footer { font-size: 12px }

.cards { display: flex; flex-wrap: wrap; gap: 14px }
.card { flex: 1 1 260px; min-width: 0; --tone: var(--blue) }
.card h2 { font-size: 12px; color: var(--soft); margin: 0 }
.card strong { display: block; font-size: 20px; font-weight: 600; color: rgb(var(--tone));
  overflow-wrap: anywhere }
.card p { font-size: 13px }
.good { --tone: var(--green) } .doubt { --tone: var(--amber) } .bad, .over { --tone: var(--red) }
.phrases li { list-style: disc; margin-left: 18px }

.bar { display: block; height: 7px; border-radius: 4px; background: var(--line); overflow: hidden }
.bar i { display: block; height: 100%; min-width: 2px; background: rgb(var(--blue)) }
.bar.over i { background: rgb(var(--red)) }
.resources { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 310px), 1fr));
  gap: 10px 32px }
.resources li { display: grid; grid-template-columns: 1fr auto; gap: 2px 8px; align-content: start }
.resources li > :first-child::first-letter { text-transform: uppercase }
.resources .bar, .resources small { grid-column: 1 / -1; font-size: 11px }

.stages { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); gap: 8px;
  font-size: 12px }
.stage { display: flex; flex-direction: column; gap: 5px; min-width: 0; padding: 8px;
  border: 1px solid var(--line); border-radius: 8px; background: var(--page) }
.stage h3 { font-size: 13px; font-weight: 600 }
.stage h3 small { display: block; font-size: 12px; color: rgb(var(--red)) }
.stage.over { border-color: rgb(var(--red)) }
.stage.free { background: none; border: 1px dashed var(--rule); color: var(--soft) }
.ingress { --tone: var(--blue) } .egress { --tone: var(--violet) }
.stage h4 { font-size: 10px; letter-spacing: .06em; text-transform: uppercase;
  color: rgb(var(--tone)) }
.stage li { display: flex; justify-content: space-between; gap: 6px; margin-top: 3px;
  padding: 1px 6px; border-radius: 4px; background: rgb(var(--tone) / .17) }
.stage li > :nth-child(2) { color: var(--soft) }
.stage .more { font-style: italic }
.stage .alu { background: none; border: 1px solid rgb(var(--tone) / .55) }
.stage bdi, td bdi, th bdi { display: block; overflow: hidden; text-overflow: ellipsis;
  white-space: nowrap }
.memory { display: grid; grid-template-columns: auto 1fr 34px; gap: 0 5px; align-items: center;
  margin-top: auto; padding-top: 3px; font-size: 10px; color: var(--soft) }
.memory > :nth-child(3n) { justify-self: end }
.memory .bar { height: 5px }

.scroll { overflow-x: auto }
table { border-collapse: separate; border-spacing: 0; font-size: 12px;
  font-variant-numeric: tabular-nums }
td, th { padding: 2px 7px; text-align: right; white-space: nowrap; font-weight: 400 }
thead th { color: var(--soft); vertical-align: bottom }
th:first-child, .word, .caption { text-align: left }
th:first-child { position: sticky; left: 0; padding-left: 0; background: var(--panel) }
th bdi { max-width: min(190px, 30vw) }
th small { display: block }
.list tbody tr > *, tr.edge > *, tfoot tr:first-child > * { border-top: 1px solid var(--line) }
tfoot th { font-weight: 600 }
section > p { margin-bottom: 8px }
.group bdi { max-width: 90px; color: var(--soft) }
.f1 { padding: 0 14px 0 0 } .f1 .bar { width: 56px }
.caption { padding: 0 0 6px; white-space: normal }
.answer { padding: 0 0 5px }
.answer bdi { writing-mode: vertical-rl; transform: rotate(180deg); max-height: 130px;
  margin: 0 auto; text-align: left; font-size: 11px }
.cell { width: 26px; min-width: 26px; padding: 0; text-align: center; font-size: 10px;
  border: solid var(--line); border-width: 0 1px 1px 0; --shade: 0; --tone: var(--error);
  background: rgb(var(--tone) / calc(var(--shade) * .62)) }
.cell.right { --tone: var(--blue); font-weight: 600 }
.cell.edge { border-left: 1px solid var(--rule) }
tr.edge > .cell { border-top: 1px solid var(--rule) }
tbody tr:hover th { color: rgb(var(--blue)) }
.roomy { font-size: 13px }
.roomy .cell { width: 96px; min-width: 56px; height: 44px; font-size: 13px }
.roomy .answer bdi { writing-mode: initial; transform: none; max-width: 90px; text-align: center;
  font-size: 13px }
@media (max-width: 640px) { .f1 .bar { display: none } td, th { padding-inline: 4px } }
)css";

}  // namespace innet::detail::html
