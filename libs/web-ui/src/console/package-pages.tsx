import { useState } from 'preact/hooks';
import { counted, formatNumber, formatTime } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { Card, Empty, Heading, PAGE_SIZE, Pager, skipOf, Table } from '../parts/layout.tsx';
import { linkTo, useTitle } from '../parts/route.ts';
import type { Route } from '../parts/route.ts';
import type { PackageAnswer } from './answers.ts';
import { CONTROLLER_URL, post, usePolled } from './api.ts';
import { Dialog, Loaded } from './controls.tsx';

const EVERY_MS = 5_000;

/** Without a plan, all of them. */
interface Wish {
  deployed: PackageAnswer;
  plan?: string;
}

export function PackagesPage({ route }: { route: Route }) {
  const polled = usePolled<PackageAnswer[]>('console/packages', EVERY_MS);
  const [wish, setWish] = useState<Wish | undefined>(undefined);
  useTitle('Packages');
  return (
    <Loaded polled={polled}>
      {(packages) => (
        <>
          <Heading title="Packages" below="What is deployed on this controller" />
          {packages.length === 0 ? (
            <Empty title="No package is deployed" command={`stride ap deploy --stepUrl=${CONTROLLER_URL}`}>
              A deployed package can be run from here, and its schedules start. Deploy one from its folder:
            </Empty>
          ) : (
            <Card title={counted(packages.length, 'package')}>
              <Table
                label="Packages"
                columns={['Package', 'Deployed', 'Next scheduled run', '>Plans', '>Schedules', '-Actions']}
              >
                {pageOf(packages, route).map((deployed) => {
                  const { id, name, deployedAtMs, plans, schedules } = deployed;
                  const nextAtMs = Math.min(...schedules.map((schedule) => schedule.nextAtMs ?? Infinity));
                  return (
                    <tr key={id}>
                      <th scope="row">
                        <a href={linkTo(['packages', id])}>{name}</a>
                      </th>
                      <td>{formatTime(deployedAtMs)}</td>
                      <td>{nextAtMs < Infinity ? formatTime(nextAtMs) : '–'}</td>
                      <td class="number">{formatNumber(plans.length)}</td>
                      <td class="number">{formatNumber(schedules.length)}</td>
                      <td>
                        <RunButton name={name} onClick={() => setWish({ deployed })} />
                      </td>
                    </tr>
                  );
                })}
              </Table>
              <Pager route={route} total={packages.length} />
            </Card>
          )}
          {wish && <RunDialog {...wish} onClose={() => setWish(undefined)} />}
        </>
      )}
    </Loaded>
  );
}

export function PackagePage({ id, route }: { id: string; route: Route }) {
  const polled = usePolled<PackageAnswer>(`console/packages/${id}`, EVERY_MS);
  const [wish, setWish] = useState<Wish | undefined>(undefined);
  useTitle(polled.answer?.name ?? 'Package');
  const missing = (
    <Empty title="This package is not deployed">
      It may have been removed. See <a href="#/packages">all packages</a>.
    </Empty>
  );
  return (
    <Loaded polled={polled} missing={missing}>
      {(deployed) => (
        <>
          <Heading
            above={<a href="#/packages">Packages</a>}
            title={deployed.name}
            below={`Deployed ${formatTime(deployed.deployedAtMs)}`}
          >
            <a class="button" href={linkTo(['executions'], { find: deployed.name })}>
              Its runs
            </a>
            <button class="primary" onClick={() => setWish({ deployed })}>
              <Icon name="play" />
              Run all plans
            </button>
          </Heading>
          <Schedules schedules={deployed.schedules} />
          <Card title="Plans">
            <Table label="Plans" columns={['Plan', '-Actions']}>
              {pageOf(deployed.plans, route).map((plan) => (
                <tr key={plan}>
                  <th scope="row">{plan}</th>
                  <td>
                    <RunButton name={plan} onClick={() => setWish({ deployed, plan })} />
                  </td>
                </tr>
              ))}
            </Table>
            <Pager route={route} total={deployed.plans.length} />
          </Card>
          {wish && <RunDialog {...wish} onClose={() => setWish(undefined)} />}
        </>
      )}
    </Loaded>
  );
}

function Schedules({ schedules }: Pick<PackageAnswer, 'schedules'>) {
  return (
    <Card title="Schedules">
      {schedules.length === 0 ? (
        <Empty title="No schedules">
          Add <code>schedules</code> to automation-package.yaml, and deploy again.
        </Empty>
      ) : (
        <Table label="Schedules" columns={['Schedule', 'Plan', 'Cron', 'Next run']}>
          {schedules.map(({ name, planName, cron, active, nextAtMs }, index) => (
            <tr key={index}>
              <th scope="row">{name}</th>
              <td>{planName}</td>
              <td>
                <code>{cron}</code>
              </td>
              <td>
                {nextAtMs ? (
                  formatTime(nextAtMs)
                ) : (
                  <span class="badge quiet">{active ? 'None in sight' : 'Inactive'}</span>
                )}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

function RunButton({ name, onClick }: { name: string; onClick: () => void }) {
  return (
    <div class="actions">
      <button aria-label={`Run ${name}`} onClick={onClick}>
        <Icon name="play" />
        Run
      </button>
    </div>
  );
}

function RunDialog({ deployed, plan, onClose }: Wish & { onClose: () => void }) {
  const start = async (form: FormData) => {
    const text = form.get('parameters');
    const filter = { class: 'step.core.plans.filters.PlanByIncludedNamesFilter', includedNames: [plan] };
    const ids = await post<string[]>(`automation-packages/execute/${deployed.id}`, {
      mode: 'RUN',
      customParameters: parametersIn(typeof text === 'string' ? text : ''),
      planFilter: plan === undefined ? undefined : filter,
    });
    location.hash = linkTo(['executions', ...(ids.length === 1 ? ids : [])]);
  };
  return (
    <Dialog title={`Run ${plan ?? deployed.name}`} confirm="Run" onConfirm={start} onClose={onClose}>
      {plan === undefined && deployed.plans.length > 1 && (
        <p>Its {counted(deployed.plans.length, 'plan')} start at once.</p>
      )}
      <label class="field">
        <span class="label">Execution parameters, one on each line</span>
        <textarea name="parameters" rows={4} placeholder="env=QA" spellcheck={false} />
      </label>
    </Dialog>
  );
}

function parametersIn(text: string): Record<string, string> {
  const pairs = text.split(/\r?\n/).flatMap((line, index) => {
    const at = line.indexOf('=');
    if (!line.trim()) return [];
    if (at < 0 || !line.slice(0, at).trim()) throw new Error(`Line ${index + 1} is not of the form name=value.`);
    return [[line.slice(0, at).trim(), line.slice(at + 1)]];
  });
  return Object.fromEntries(pairs);
}

function pageOf<Item>(items: Item[], route: Route): Item[] {
  const skip = skipOf(route, items.length);
  return items.slice(skip, skip + PAGE_SIZE);
}
