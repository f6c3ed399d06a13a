#include <cstring>
#include <sstream>

#include <innet/io/html_report.hpp>
#include <innet/io/report.hpp>
#include <innet/io/report/html_scores.hpp>
#include <innet/io/report/html_stages.hpp>
#include <innet/models/cascade.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/models.hpp"

namespace {

using innet::Fit;
using innet::Resource;
using innet::detail::concat;

innet::Model model_of_classes(std::vector<std::string> classes) {
  support::Shape shape;
  shape.trees = shape.depth = 1;
  shape.scores = static_cast<unsigned>(classes.size());
  auto form = support::random_ensemble(1, shape);
  form.classes = std::move(classes);
  return innet::Model(std::move(form));
}

std::string page_of(const innet::Pipeline& pipeline, const innet::ReportDetails& details = {},
                    const innet::Model& model = model_of_classes({"a", "b"}),
                    const std::optional<innet::Verdict>& verdict = std::nullopt) {
  std::ostringstream out;
  innet::write_html_report(out, model, pipeline, verdict, details);
  return out.str();
}

/// What a reader sees of a page's body, with one space for each run of tags.
std::string words_of(const std::string& page) {
  std::string words;
  bool in_tag = false;
  for (const char c : page.substr(page.find("<body>"))) {
    in_tag = in_tag || c == '<';
    const char shown = in_tag || c == '\n' ? ' ' : c;
    if (shown != ' ' || !words.ends_with(' ')) words += shown;
    in_tag = in_tag && c != '>';
  }
  return words;
}

/// Two of four stages, with a table of ingress and a step of egress in the first.
Fit fit_in_two_stages(const std::string& name) {
  Fit fit{name};
  fit.stages = {{{{name, true, false, 1200, 3, 1}, {name, false, true}}, {{Resource::tcam, 3, 24}}},
                {{{"late", true, true, 7, 0, 1}}, {{Resource::tcam, 0, 24}}}};
  for (int r = 0; r <= static_cast<int>(Resource::header_vector); ++r) {
    fit.totals.push_back({static_cast<Resource>(r), 5, innet::Profile::unlimited});
  }
  fit.totals[static_cast<std::size_t>(Resource::tcam)] = {Resource::tcam, 3, 96};
  fit.totals[static_cast<std::size_t>(Resource::stages)] = {Resource::stages, 2, 4};
  return fit;
}

}  // namespace

TEST_CASE("without a fit, the page draws steps by dependency") {
  auto pipeline = support::every_step();
  pipeline.egress.emplace_back(innet::Table{"last", {{3, innet::MatchKind::exact}}});
  const auto words = words_of(page_of(pipeline));
  CHECK_THAT(words, says("by dependency alone"));
  CHECK_THAT(words, says("Stage 0 ingress exact 3 prefix 2 mixed 2 egress 9 ALU steps "
                         "Stage 1 egress last 0 "));
  CHECK_THAT(words, says("a regressor of 12 outputs"));
  CHECK_THAT(words, says("Not verified"));
  CHECK_THAT(words, !says("estimate"));
  CHECK_THAT(words_of(page_of(innet::detail::start_pipeline(pipeline.schema))), says("0 tables"));
}

TEST_CASE("the page shows a fit as an estimate, and where it fails") {
  innet::ReportDetails details{.fit = fit_in_two_stages("mine"), .choices = {"ranges as prefixes"}};
  const auto page = page_of(support::every_step(), details);
  CHECK_THAT(page, says("<i style='width:12.5%'>"));
  CHECK_THAT(page, !says("bar over"));
  for (const auto* part :
       {"Fit, by estimate Fits mine", "Resources an estimate, for mine",
        "Stage 0 ingress mine 1,200 egress 1 ALU step TCAM 3/24 Stage 1 egress late 7",
        "Stages 2&ndash;3 free", "TCAM 3 of 96 blocks fullest in stage 0: 3 of 24",
        "SRAM 5 blocks, no limit", "Layout choices ranges as prefixes"}) {
    CHECK_THAT(words_of(page), says(part));
  }

  auto fit = fit_in_two_stages("mine");
  fit.shortfall = {Resource::tcam, 0, 2, "wide"};
  fit.totals[static_cast<std::size_t>(Resource::stages)].available = 1;
  const auto words = words_of(page_of(support::every_step(), {.fit = fit}));
  for (const auto* part : {"Does not fit mine", "by 2 blocks, at wide", "Stage 0 out of TCAM",
                           "Stage 1 past the last stage"}) {
    CHECK_THAT(words, says(part));
  }
}

TEST_CASE("the page gives each verdict its own words") {
  using Status = innet::Verdict::Status;
  auto pipeline = support::every_step();
  const auto words_for = [&](Status status) {
    return words_of(page_of(pipeline, {}, model_of_classes({"a", "b"}), innet::Verdict{status}));
  };
  CHECK_THAT(words_for(Status::exact), says("Verifier Proved exact"));
  CHECK_THAT(words_for(Status::within_epsilon), says("Verifier Proved within epsilon"));
  CHECK_THAT(words_for(Status::differs), says("Verifier Differs from the model"));
  CHECK_THAT(words_for(Status::unproved), says("Verifier Not proved"));
  pipeline.approximate = true;
  CHECK_THAT(words_for(Status::differs), says("Verifier Approximate"));
}

TEST_CASE("a cascade's scores go group by group, and then the labels that it lacks") {
  const auto model = innet::cascade(model_of_classes({"pets", "birds"}),
                                    {{model_of_classes({"cat", "dog"})}, {std::nullopt, {"crow"}}},
                                    {"cat", "crow", "dog"});
  innet::train::Confusion confusion(model.classes());
  for (const auto answer : {0U, 0U, 0U, 2U}) confusion.add("cat", answer);
  confusion.add("crow", 1);
  confusion.add("dog", 2);
  confusion.add("eel", 1);
  CHECK_THAT(words_of(page_of(support::every_step(), {.confusion = confusion}, model)),
             says("F1 cat dog crow cat pets 4 1.000 0.750 0.857 3 1 dog 1 0.500 1.000 0.667 1 "
                  "crow birds 1 0.500 1.000 0.667 1 eel not in the model 1 0.000 0.000 0.000 1 "
                  "macro mean 7 0.500 0.688 0.548"));
}

TEST_CASE("no name adds markup to the page") {
  const auto markup_with = [](const std::string& name) {
    const auto model = model_of_classes({name, "b"});
    auto pipeline = support::every_step();
    std::get<innet::Table>(pipeline.ingress[0]).name = name;
    innet::train::Confusion confusion(model.classes());
    confusion.add(name, 0);
    confusion.add(concat(name, "2"), 1);
    auto fit = fit_in_two_stages(name);
    fit.shortfall = {Resource::tcam, 0, 2, name};
    auto page = page_of(pipeline, {name, fit, {name}, confusion, name}, model);
    CHECK_NOTHROW(nlohmann::json(page).dump());                            // It is UTF-8.
    std::erase_if(page, [](char c) { return !std::strchr("<>'\"", c); });  // NUL is kept too.
    return page;
  };
  const auto plain = markup_with("a");
  CHECK(markup_with("</script></title><b a='\">{}&lt;") == plain);
  CHECK(markup_with(std::string("\0\xff\xe2\x82<", 5)) == plain);
  std::string euros;
  while (euros.size() < 2000) euros += "\xe2\x82\xac";
  for (const auto* start : {"", "a", "aa"}) CHECK(markup_with(start + euros) == plain);
}

TEST_CASE("the page stays small with very many classes, tables and stages") {
  std::vector<std::string> classes(500);
  for (std::size_t k = 0; k < classes.size(); ++k) classes[k] = concat("class", k);
  innet::train::Confusion confusion(classes);
  for (std::uint32_t k = 0; k < classes.size(); ++k) confusion.add(classes[k], k);
  for (int i = 0; i < 3; ++i) confusion.add("class499", 300);

  auto pipeline = support::every_step();
  pipeline.egress.clear();
  for (int t = 0; t < 3000; ++t) {  // 1,000 in the first stage, and a chain of 2,000.
    const auto read = t < 1000 ? 0 : static_cast<innet::FieldId>(pipeline.fields.size() - 1);
    pipeline.egress.emplace_back(innet::Table{concat("t", t),
                                              {{read, innet::MatchKind::exact}},
                                              {innet::detail::add_field(pipeline, "f", 1)}});
  }
  const auto page = page_of(pipeline, {.confusion = confusion}, model_of_classes(classes));
  CHECK(page.size() < 200'000);
  for (const auto* part : {"984 more tables", "Stages 35&ndash;2,000", "the first 400 of 3,003",
                           "the 40 of 500 classes with the most errors",
                           "class499 4 1.000 0.250 0.400 1 3 macro mean 503"}) {
    CHECK_THAT(words_of(page), says(part));
  }
}

TEST_CASE("a cell of the matrix has at most four characters") {
  using innet::detail::html::brief;
  CHECK(brief(999).source == "999");
  CHECK(brief(1000).source == "1.0k");
  CHECK(brief(9960).source == "10k");
  CHECK(brief(999'600).source == "1.0M");
  CHECK(brief(SIZE_MAX).source == "18E");
}

TEST_CASE("the JSON report gains a fit and scores only when it is given them") {
  const auto model = model_of_classes({"a", "b"});
  std::ostringstream plain;
  innet::write_report(plain, model, support::every_step(), {});

  innet::train::Confusion confusion(model.classes());
  confusion.add("a", 1);
  auto fit = fit_in_two_stages("mine");
  fit.shortfall = {Resource::tcam, 1, 2, "late"};
  std::ostringstream full;
  innet::write_report(full, model, support::every_step(), {}, {"", fit, {"votes"}, confusion});

  using Json = nlohmann::json;
  auto json = Json::parse(full.str());
  CHECK(json["fit"]["fits"] == false);
  CHECK(json["fit"]["resources"]["tcam_blocks"] == Json{{"used", 3}, {"available", 96}});
  CHECK(json["fit"]["resources"]["sram_blocks"].at("available").is_null());
  CHECK(json["fit"]["stages"][0]["steps"][0]["tcam_blocks"] == 3);
  CHECK(json["fit"]["stages"][0]["steps"][1] ==
        Json{{"name", "mine"}, {"kind", "alu"}, {"section", "egress"}});
  CHECK(json["fit"]["shortfall"] ==
        Json{{"resource", "tcam_blocks"}, {"stage", 1}, {"excess", 2}, {"step", "late"}});
  CHECK(json["choices"] == Json::array({"votes"}));
  CHECK(json["scores"]["confusion"] == Json{{0, 1}, {0, 0}});
  for (const auto* added : {"fit", "choices", "scores"}) json.erase(added);
  CHECK(json == Json::parse(plain.str()));
}
