import type { AttachmentRef } from '@stride/reports';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { formatBytes, messageOf, withoutColors } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';

/** Gives an attachment's bytes from an offset on. It rejects with a message for the reader. */
export type ReadFile = (attachment: AttachmentRef, from: number) => Promise<Blob>;

type Preview =
  | { kind: 'image' | 'video'; url: string }
  | { kind: 'text'; text: string; isCut: boolean }
  | { kind: 'note'; text: string };

const MAX_PREVIEW_BYTES = 32 * 2 ** 20;
const MAX_TEXT_BYTES = 256 * 1024;
const MEDIA_NAME = /\.(png|jpe?g|gif|webp|webm|mp4)$|^[^.]*$/i;
/** By how the content starts. Only these formats get a URL, since none can hold a script. HTML and SVG are text. */
const MEDIA = [
  [/^\x89PNG/, 'image/png'],
  [/^\xff\xd8\xff/, 'image/jpeg'],
  [/^GIF8/, 'image/gif'],
  [/^RIFF.{4}WEBP/s, 'image/webp'],
  [/^.E\xdf\xa3/s, 'video/webm'],
  [/^.{4}ftyp/s, 'video/mp4'],
] as const;

export function Attachment({
  attachment,
  read,
  isOpen,
}: {
  attachment: AttachmentRef;
  read: ReadFile;
  isOpen?: boolean;
}) {
  const { name, bytes, isPartial } = attachment;
  const [isShown, setIsShown] = useState(isOpen ?? (MEDIA_NAME.test(name) && !/\.(webm|mp4)$/i.test(name)));
  const [problem, setProblem] = useState('');
  const save = () =>
    read(attachment, 0).then(
      (blob) => download(blob, name),
      (error: unknown) => setProblem(messageOf(error)),
    );
  return (
    <div class="attachment">
      <div class="bar">
        <button class="ghost" aria-expanded={isShown} onClick={() => setIsShown(!isShown)}>
          <Icon name="chevron" />
          <span class="cut">{name}</span>
        </button>
        <span class="muted grow">
          {formatBytes(bytes)}
          {isPartial && ' so far'}
        </span>
        <button class="ghost" aria-label={`Download ${name}`} title="Download" onClick={() => void save()}>
          <Icon name="download" />
        </button>
      </div>
      {problem ? <p role="alert">{problem}</p> : isShown && <Content attachment={attachment} read={read} />}
    </div>
  );
}

function Content({ attachment, read }: { attachment: AttachmentRef; read: ReadFile }) {
  const [preview, setPreview] = useState<Preview>({ kind: 'note', text: 'Loading…' });
  const [isWhole, setIsWhole] = useState(false);
  useEffect(() => {
    let isWanted = true;
    void previewOf(attachment, read)
      .catch((error: unknown): Preview => ({ kind: 'note', text: messageOf(error) }))
      .then((made) => (isWanted ? setPreview(made) : release(made)));
    return () => void (isWanted = false);
  }, [attachment.file, attachment.bytes, attachment.isPartial]);
  useEffect(() => () => release(preview), [preview]);

  if (preview.kind === 'note') return <p>{preview.text}</p>;
  if (preview.kind === 'text') return <Log {...preview} name={attachment.name} isGrowing={attachment.isPartial} />;
  if (preview.kind === 'video') return <video src={preview.url} controls />;
  return (
    <button class="picture" aria-pressed={isWhole} title="Change the size" onClick={() => setIsWhole(!isWhole)}>
      <img src={preview.url} alt={attachment.name} />
    </button>
  );
}

/** It follows the end of a growing file, unless the reader has scrolled up. */
function Log({
  text,
  isCut,
  name,
  isGrowing,
}: {
  text: string;
  isCut: boolean;
  name: string;
  isGrowing: boolean | undefined;
}) {
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(isGrowing);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const onScroll = ({ currentTarget: { scrollTop, clientHeight, scrollHeight } }: { currentTarget: Element }) =>
    void (follows.current = scrollTop + clientHeight >= scrollHeight - 4);
  return (
    <>
      {isCut && <p>This is the last {formatBytes(MAX_TEXT_BYTES)}. Download the file to see all of it.</p>}
      <pre ref={box} role="group" aria-label={name} tabIndex={0} onScroll={onScroll}>
        {text}
      </pre>
    </>
  );
}

async function previewOf(attachment: AttachmentRef, read: ReadFile): Promise<Preview> {
  const { name, bytes, isPartial } = attachment;
  if (bytes === 0) return { kind: 'note', text: 'The file is empty.' };
  const mayBeMedia = !isPartial && bytes <= (MEDIA_NAME.test(name) ? MAX_PREVIEW_BYTES : MAX_TEXT_BYTES);
  const blob = await read(attachment, mayBeMedia ? 0 : Math.max(0, bytes - MAX_TEXT_BYTES));
  const start = String.fromCharCode(...new Uint8Array(await blob.slice(0, 12).arrayBuffer()));
  const [, type] = (mayBeMedia && MEDIA.find(([pattern]) => pattern.test(start))) || [];
  if (type)
    return { kind: type.startsWith('image') ? 'image' : 'video', url: URL.createObjectURL(new Blob([blob], { type })) };
  const text = await blob.slice(-MAX_TEXT_BYTES).text();
  if (text.includes('\0')) return { kind: 'note', text: 'This file cannot be shown here. Download it.' };
  return { kind: 'text', text: withoutColors(text), isCut: bytes > MAX_TEXT_BYTES };
}

function release(preview: Preview): void {
  if ('url' in preview) URL.revokeObjectURL(preview.url);
}

/** Under a type that no browser opens as a page. */
export function download(blob: Blob, name: string): void {
  const href = URL.createObjectURL(new Blob([blob], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
