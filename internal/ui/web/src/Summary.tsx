import type { Flow, Schemas } from "./api";
import { count, percent, plural, roughly, sentence, size, span } from "./format";
import { useIsMoving, useLive } from "./live";
import { followOf, lookOf, type Target } from "./migration/stages";
import { Badge, type Look } from "./parts/Badge";
import { Bar } from "./parts/Bar";
import { Icon } from "./parts/Icon";
import { linkTo } from "./route";
import { isPresent } from "./workers/crew";

const stages = ["copying", "building indexes", "adding foreign keys", "verifying"];

function MigrationProgress({ progress, flow }: { progress: Schemas["Progress"]; flow: Flow }) {
  const finished = progress.stage === "finished";
  const at = finished ? stages.length : stages.indexOf(progress.stage);
  const moving =
    (flow.running || flow.state === "starting") && !flow.processors.some((processor) => processor.stopped && processor.waiting);
  const flawed = progress.set_aside + progress.problem_count > 0;
  // The last word on a run is a verdict, a colon and the figures.
  const [title = "", ...figures] = finished ? progress.summary.split(": ") : [sentence(progress.stage), progress.summary];
  const facts = [
    figures.join(": "),
    !finished && progress.rows > 0 && plural(progress.rows, "row"),
    moving && progress.rows_per_second > 0 && `${roughly(progress.rows_per_second)} rows/s`,
    flow.running && flow.cluster && progress.stage === "copying" && plural(flow.cluster.workers.filter(isPresent).length, "worker"),
  ];
  return (
    <div className="progress">
      <p>
        <strong>
          {title}
          {!finished && progress.done !== null && ` ${percent(progress.done)}`}
        </strong>
        {moving && progress.seconds_left !== null && <b>{span(progress.seconds_left)} left</b>}
        <span className="muted">{facts.filter(Boolean).join(" · ")}</span>
      </p>
      <ol>
        {stages.map((stage, index) => (
          <li key={stage} aria-current={index === at ? "step" : undefined}>
            <Bar
              share={index === at ? (progress.done ?? (moving ? null : 0)) : Number(index < at)}
              tone={index >= at ? "active" : flawed ? "warn" : "good"}
            />
            {index < at && !flawed && <Icon name="done" />}
            {stage}
          </li>
        ))}
      </ol>
    </div>
  );
}

function TargetFigures({ targets }: { targets: Target[] }) {
  const moving = useIsMoving();
  const kept = targets.flatMap((target) => followOf(target)?.kept_log_bytes ?? []);
  return (
    <ul className="figures">
      {targets.map((target) => {
        const follow = target.stage === "copying" ? undefined : followOf(target);
        return (
          <li key={target.number}>
            <a href={linkTo("migration", String(target.number))}>
              <Badge look={lookOf(target, moving)} />
            </a>
            <span className="muted">
              target {target.number}
              {follow && `, lag ${span(follow.lag_seconds)}`}
            </span>
          </li>
        );
      })}
      {kept.length > 0 && (
        <li>
          <strong>{size(Math.max(...kept))}</strong>
          <span className="muted">of log kept by the source</span>
        </li>
      )}
    </ul>
  );
}

/** The bars are for one target, until it has its copy. */
function MigrationFigures({ progress, flow }: { progress: Schemas["Progress"]; flow: Flow }) {
  const { targets = [], stage } = progress;
  const copying = targets.length === 1 && stages.includes(stage);
  return targets.length === 0 || copying ? <MigrationProgress progress={progress} flow={flow} /> : <TargetFigures targets={targets} />;
}

function FlowFigures({ flow }: { flow: Flow }) {
  // Rows leave through the last processor that counts any.
  const last = flow.processors.findLast((processor) => processor.rows > 0);
  const workers = flow.running ? flow.cluster?.workers.filter(isPresent).length : undefined;
  const figures = [
    last && [count(last.rows), `rows through ${last.name}`],
    last && [roughly(last.rows_per_second), "rows a second"],
    [count(flow.queued), "flowfiles queued"],
    workers !== undefined && [count(workers), workers === 1 ? "worker" : "workers"],
    [count(flow.held), "held for a person"],
    [size(flow.room), "of disk to spare"],
  ];
  return (
    <ul className="figures">
      {figures.map(
        (figure) =>
          figure && (
            <li key={figure[1]}>
              <strong>{figure[0]}</strong>
              <span className="muted">{figure[1]}</span>
            </li>
          ),
      )}
    </ul>
  );
}

const remarks: Record<Flow["state"], Look> = {
  starting: ["plain", "waiting", "The engine is starting."],
  running: ["plain", "info", "Nothing is holding the flow up."],
  idle: ["plain", "info", "There is nothing to do at the moment."],
  stopped: ["plain", "stop", "Nothing is running."],
  complete: ["good", "done", "The run is complete."],
  held: ["warn", "held", "The run has ended, but not all is as it should be."],
  unfinished: ["warn", "stop", "The run was stopped. The same command goes on from here."],
  failed: ["bad", "failing", "The run has failed. Once the cause is mended, the same command goes on from here."],
};

/** How far along the work is, where it is stuck, and why. */
export function Summary() {
  const flow = useLive((store) => store.flow);
  const progress = useLive((store) => store.progress);
  const troubled = flow.running && progress?.targets?.find(({ stage }) => stage === "halted" || stage === "down");
  const [tone, icon, remark]: Look = troubled ? ["bad", "failing", `Target ${troubled.number} is ${troubled.stage}.`] : remarks[flow.state];
  return (
    <section className="summary" aria-label="Summary">
      {progress ? <MigrationFigures progress={progress} flow={flow} /> : <FlowFigures flow={flow} />}
      {flow.bottleneck ? (
        <a className="bottleneck" data-tone="warn" href={linkTo("processor", flow.bottleneck.processor)}>
          <Icon name="bottleneck" />
          <span>
            <b>{flow.bottleneck.processor}</b>
            {flow.bottleneck.text.slice(flow.bottleneck.processor.length)}
          </span>
        </a>
      ) : (
        <p className="bottleneck" data-tone={tone}>
          <Icon name={icon} />
          <span>{remark}</span>
        </p>
      )}
    </section>
  );
}
