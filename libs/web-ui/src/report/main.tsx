import type { PageData } from '@stride/reports';
import { render } from 'preact';
import { restoreTheme } from '../parts/theme.tsx';
import '../styles/index.css';
import { ReportPage } from './report-page.tsx';

const data: PageData = JSON.parse(document.getElementById('report')?.textContent ?? '');
restoreTheme();
render(<ReportPage data={data} />, document.getElementById('app') ?? document.body);
