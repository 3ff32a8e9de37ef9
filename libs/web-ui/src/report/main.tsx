import { render } from 'preact';
import { restoreTheme } from '../parts/theme.tsx';
import '../styles/index.css';
import { readPageData } from './embedded.ts';
import { ReportPage } from './report-page.tsx';

restoreTheme();
void readPageData().then((data) => render(<ReportPage data={data} />, document.getElementById('app') ?? document.body));
