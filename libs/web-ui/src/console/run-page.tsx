import { useState } from 'preact/hooks';
import { formatTime } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { Empty, Heading } from '../parts/layout.tsx';
import { useTitle } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import { LOOKS, StatusBadge } from '../parts/status.tsx';
import { download } from '../run/attachment.tsx';
import type { ReadFile } from '../run/attachment.tsx';
import { RunView } from '../run/run-view.tsx';
import type { RunAnswer } from './answers.ts';
import { request, usePolled } from './api.ts';
import { Dialog, Loaded, useAction } from './controls.tsx';
import { originOf } from './runs-page.tsx';

const STOPS = {
  stop: {
    title: 'Stop this run?',
    confirm: 'Stop',
    text: 'No new step starts. Keywords that are running are awaited, and the after blocks run.',
  },
  'force-stop': {
    title: 'Stop the running keywords?',
    confirm: 'Force stop',
    text: 'Keywords that are running are ended where they are. The after blocks still run.',
  },
};
const DOWNLOADS = { html: 'HTML', junitzip: 'JUnit', json: 'JSON' };

export function RunPage({ id, route }: { id: string; route: Route }) {
  const polled = usePolled<RunAnswer>(`console/runs/${id}`, 1_000, ({ report }) => report.status !== 'RUNNING');
  const [asked, setAsked] = useState<keyof typeof STOPS | undefined>(undefined);
  const action = useAction();
  const shown = polled.answer?.run;
  useTitle(shown ? `${LOOKS[shown.status].text}: ${shown.planName}` : 'Run');

  const read: ReadFile = async ({ file }, from) =>
    (await request(`executions/${id}/attachments/${encodeURIComponent(file)}?from=${from}`)).blob();
  const save = async (type: string) => {
    const response = await request(`executions/${id}/report/${type}?includeAttachments=true`);
    download(
      await response.blob(),
      /filename="(.*)"/.exec(response.headers.get('content-disposition') ?? '')?.[1] ?? type,
    );
  };
  const missing = (
    <Empty title="There is no such run">
      It may have been deleted, or belong to another controller. See <a href="#/executions">all runs</a>.
    </Empty>
  );
  return (
    <Loaded polled={polled} missing={missing}>
      {({ run, report }) => {
        const level = run.status === 'STOPPING' ? 'force-stop' : 'stop';
        return (
          <>
            <Heading
              above={<a href="#/executions">Runs</a>}
              title={run.planName}
              badge={
                <span role="status">
                  <StatusBadge status={run.status} />
                </span>
              }
              below={`${run.packageName} · Started ${formatTime(run.startedAtMs)} ${originOf(run) ?? ''}`}
            >
              {report.status === 'RUNNING' ? (
                <button onClick={() => setAsked(level)}>
                  <Icon name="stop" />
                  {STOPS[level].confirm}
                </button>
              ) : (
                Object.entries(DOWNLOADS).map(([type, text]) => (
                  <button
                    key={type}
                    aria-label={`Download the ${text} report`}
                    onClick={() => action.run(() => save(type))}
                  >
                    <Icon name="download" />
                    {text}
                  </button>
                ))
              )}
            </Heading>
            {action.problem}
            <RunView report={report} route={route} read={read} elapsedMs={run.durationMs} />
            {asked && (
              <Dialog
                {...STOPS[asked]}
                isDangerous
                onConfirm={() => request(`executions/${id}/${asked}`).then(polled.refresh)}
                onClose={() => setAsked(undefined)}
              >
                <p>{STOPS[asked].text}</p>
              </Dialog>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
