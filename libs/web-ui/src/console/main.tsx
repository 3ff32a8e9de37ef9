import { render } from 'preact';
import { restoreTheme } from '../parts/theme.tsx';
import '../styles/index.css';
import { ConsolePage } from './console-page.tsx';

restoreTheme();
render(<ConsolePage />, document.getElementById('app') ?? document.body);
